#pragma once

#include <deque>

#include "engine/import/import_crew.h"

namespace headroom {

// Loads the rest of each table that is at kLoading, and leaves every table with all its indexes.
void LoadTables(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables);

}  // namespace headroom
