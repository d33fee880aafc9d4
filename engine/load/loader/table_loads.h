#pragma once

#include <deque>

#include "engine/load/loader/loader_pool.h"

namespace headroom {

// Drops the indexes that are better built afterwards from the tables that this attempt created. A
// table that is appended to gets those that an earlier import left out, since they may be unique.
void PrepareIndexes(Attempt& attempt, ServerLink& link, LoaderPool& loaders, const ImportRun& run,
                    std::deque<TableImport>& tables);

// Loads the rest of each table that is at kLoading, except its `other_shards_files`.
void LoadRows(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
              std::deque<TableImport>& tables);

// Leaves every table with all its indexes. Their rows must be in.
void BuildIndexes(Attempt& attempt, ServerLink& link, LoaderPool& loaders, const ImportRun& run,
                  std::deque<TableImport>& tables);

}  // namespace headroom
