#pragma once

#include <vector>

#include "engine/load/loader/loader_pool.h"
#include "engine/load/objects/object_imports.h"
#include "engine/load/swap/swap.h"
#include "engine/load/target/import_survey.h"

namespace headroom {

// Makes every check that the import of a folder or a CSV file makes before it changes anything.
// `swap` is null unless it swaps. Returns what only the target has and would be dropped.
std::vector<TableResult> CheckDump(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
                                   const Renamer& renamer, ImportSelection& selection,
                                   ObjectImports& objects, Swap* swap);

}  // namespace headroom
