#pragma once

#include <deque>

#include "engine/load/loader/loader_pool.h"

namespace headroom {

// Drops the indexes that are better built afterwards from the tables that this attempt created.
void DeferNewIndexes(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
                     std::deque<TableImport>& tables);

// Loads the rest of each table that is at kLoading, except its `other_shards_files`.
void LoadRows(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
              std::deque<TableImport>& tables);

// Runs DeferNewIndexes() and LoadRows(), and then leaves every table with all its indexes.
void LoadTables(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
                std::deque<TableImport>& tables);

}  // namespace headroom
