#pragma once

// Decides which shard loads which file. The result depends only on the dump, so it is the same
// whenever a shard starts and whatever the others have done by then.

#include <vector>

#include "engine/dumpfile/manifest.h"

namespace headroom {

// Returns, for each table, the shard of each of its files. A table with no file has one entry all
// the same.
std::vector<std::vector<int>> AssignFiles(const std::vector<const DumpedTable*>& tables,
                                          int shards);

}  // namespace headroom
