#pragma once

#include <deque>

#include "engine/import/import_crew.h"

namespace headroom {

// Drops the indexes that are better built afterwards from the tables that this attempt created.
void DeferNewIndexes(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables);

// Loads the rest of each table that is at kLoading, but for the files that are `elsewhere`.
void LoadRows(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables);

// Both, and then leaves every table with all its indexes.
void LoadTables(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables);

}  // namespace headroom
