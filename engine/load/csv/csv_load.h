#pragma once

#include "engine/load/loader/lanes.h"
#include "engine/load/loader/loader_pool.h"

namespace headroom {

// Loads the rest of a CSV file into a table that has transactions. The rows that the server refuses
// are set aside as far as the request allows; one more throws kRowRejected, with the lines of all
// in its batch. `failures` is null if the rows must arrive in their order. Call it on a worker, as
// the first loader's step. Returns false if it has read other bytes than the survey did.
bool LoadCsv(Attempt& attempt, ServerLink& link, LoaderPool& loaders, TableImport& table,
             LaneFailures* failures);

}  // namespace headroom
