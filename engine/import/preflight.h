#pragma once

#include "engine/import/import_worker.h"
#include "engine/import/renamer.h"

namespace headroom {

// Throws whatever can be known to stop this table's import. It runs for every table before any is
// changed, so that no rows are destroyed for a dump that cannot replace them.
void Preflight(JobContext& context, ImportWorker& worker, const Renamer& renamer,
               const TableImport& table);

}  // namespace headroom
