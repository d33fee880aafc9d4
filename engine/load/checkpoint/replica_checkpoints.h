#pragma once

#include "engine/load/plan/import_run.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Makes every replica's checkpoint tables equal to this server's. A replica that was loaded from a
// dump has other rows there, and would stop at the first logged row that it lacks or has already.
// So each row is deleted and inserted again, in statements that are logged as text. It does nothing
// without a binary log, in a cluster, or if the account may not choose the log's format.
void RepublishCheckpoints(Attempt& attempt, ServerLink& link, const ImportRun& run);

}  // namespace headroom
