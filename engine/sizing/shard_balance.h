#pragma once

// These functions share out work among the pods of one attempt. They are deterministic and do no
// I/O, so pods that see the same sizes compute the same shares without communicating.

#include <span>
#include <vector>

#include "engine/base/units.h"

namespace headroom {

// Returns the shard of each unit. The largest unit goes first, and each goes to the shard that has
// least. No shard ends more than one unit above the mean. Equal units are assigned round-robin in
// their order, so neighbours go to different shards.
std::vector<int> AssignToShards(std::span<const Bytes> units, int shards);

// Returns the size to cut `total` to, so that AssignToShards() leaves no shard more than a
// sixteenth above the mean.
Bytes UnitBytes(Bytes total, int shards);

}  // namespace headroom
