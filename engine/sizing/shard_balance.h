#pragma once

// How work is shared out among the pods of one attempt. Pure, so pods that see the same sizes come
// to the same shares without a word to each other.

#include <span>
#include <vector>

#include "engine/base/units.h"

namespace headroom {

// The shard of each unit: the largest goes first, each to the shard that has least. No shard ends
// more than one unit above the mean, and equal units go round in their order, so that neighbours
// part.
std::vector<int> AssignToShards(std::span<const Bytes> units, int shards);

// The size to cut `total` to, so that AssignToShards() leaves no shard more than a sixteenth above
// the mean.
Bytes UnitBytes(Bytes total, int shards);

}  // namespace headroom
