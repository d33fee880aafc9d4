#pragma once

#include <memory>
#include <vector>

#include "engine/format/manifest.h"
#include "engine/job/session.h"
#include "engine/storage/storage.h"

namespace headroom {

// Writes the definition and the rows of every table, largest first, with one worker for each
// session. `dumped` holds an entry for each of `tables`, and gets their files.
//
// A session that is lost is not reopened, since its snapshot cannot be: its unit moves to another.
void DumpTables(JobContext& context, Storage& storage,
                std::vector<std::unique_ptr<Session>> sessions, const std::vector<Table>& tables,
                std::vector<DumpedTable>& dumped);

}  // namespace headroom
