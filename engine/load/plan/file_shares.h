#pragma once

// Which shard loads which file. Pure, and of the dump alone, so it is the same whenever a shard
// starts and whatever the others have done by then.

#include <vector>

#include "engine/dumpfile/manifest.h"

namespace headroom {

// For each table, the shard of each of its files. A table with no file has one entry all the same.
std::vector<std::vector<int>> AssignFiles(const std::vector<const DumpedTable*>& tables,
                                          int shards);

}  // namespace headroom
