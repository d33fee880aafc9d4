#include "engine/sizing/shard_balance.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace headroom {

std::vector<int> AssignToShards(std::span<const Bytes> units, int shards) {
  std::vector<size_t> order(units.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t unit) { return units[unit]; });

  using Load = std::pair<Bytes, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int shard = 0; shard < shards; ++shard) loads.emplace(0, shard);
  std::vector<int> assigned(units.size());
  for (const size_t unit : order) {
    const auto [bytes, shard] = loads.top();
    loads.pop();
    loads.emplace(bytes + std::max<Bytes>(units[unit], 1), shard);
    assigned[unit] = shard;
  }
  return assigned;
}

Bytes UnitBytes(Bytes total, int shards) {
  constexpr int kUnitsPerShard = 16;
  constexpr Bytes kSmallestUnit = 256 * kKiB;  // Each unit costs at least a file and a statement.
  return std::max(total / shards / kUnitsPerShard, kSmallestUnit);
}

}  // namespace headroom
