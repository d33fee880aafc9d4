#include "engine/load/plan/file_shares.h"

#include <algorithm>

#include "engine/sizing/shard_balance.h"

namespace headroom {

std::vector<std::vector<int>> AssignFiles(const std::vector<const DumpedTable*>& tables,
                                          int shards) {
  std::vector<Bytes> sizes;
  for (const DumpedTable* table : tables) {
    for (const DataFile& file : table->files) sizes.push_back(file.bytes);
    if (table->files.empty()) sizes.push_back(0);
  }
  const std::vector<int> assigned = AssignToShards(sizes, shards);
  std::vector<std::vector<int>> shares;
  shares.reserve(tables.size());
  auto next = assigned.begin();
  for (const DumpedTable* table : tables) {
    const auto last = next + std::max<ptrdiff_t>(std::ssize(table->files), 1);
    shares.emplace_back(next, last);
    next = last;
  }
  return shares;
}

}  // namespace headroom
