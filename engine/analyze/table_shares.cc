#include "engine/analyze/table_shares.h"

#include <algorithm>
#include <charconv>

#include "engine/base/error.h"
#include "engine/sizing/shard_balance.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

constexpr size_t kMostAssigned = 128;
// Each entry is a hash and then a shard, in hexadecimal.
constexpr size_t kHashDigits = 6;
constexpr size_t kEntryDigits = 8;

std::optional<uint32_t> ParseHex(std::string_view digits) {
  uint32_t value = 0;
  const char* const end = digits.data() + digits.size();
  return std::from_chars(digits.data(), end, value, 16).ptr == end ? std::optional(value)
                                                                   : std::nullopt;
}

std::string HashOf(const TableName& table) {
  return Checksum::Of(table.Quoted()).substr(0, kHashDigits);
}

}  // namespace

std::string AssignTables(const std::vector<Table>& tables, int shards) {
  std::vector<const Table*> largest(tables.size());
  std::ranges::transform(tables, largest.begin(), [](const Table& table) { return &table; });
  std::ranges::stable_sort(largest, std::greater(), &Table::estimated_bytes);
  largest.resize(std::min(largest.size(), kMostAssigned));

  std::vector<Bytes> sizes(largest.size());
  std::ranges::transform(largest, sizes.begin(), &Table::estimated_bytes);
  const std::vector<int> assigned = AssignToShards(sizes, shards);
  std::string deal;
  for (size_t i = 0; i < largest.size(); ++i)
    deal += fmt::format("{}{:02x}", HashOf(largest[i]->name), assigned[i]);
  return deal;
}

TableShares::TableShares(std::string_view deal, int shards) : shards_(shards) {
  for (; !deal.empty(); deal.remove_prefix(kEntryDigits)) {
    const auto entry = ParseHex(deal.substr(0, kEntryDigits));
    if (deal.size() < kEntryDigits || !entry || static_cast<int>(*entry & 0xFFU) >= shards) {
      throw Error(Reason::kInvalidSpec,
                  "--deal is not what a prepare step printed for {}; copy it whole, or leave it "
                  "out of every shard",
                  Count(shards, "shard"));
    }
    assigned_[*entry >> 8U] = static_cast<int>(*entry & 0xFFU);
  }
}

int TableShares::ShardOf(const TableName& table) const {
  const uint32_t hash = ParseHex(HashOf(table)).value_or(0);
  const auto found = assigned_.find(hash);
  return found == assigned_.end() ? static_cast<int>(hash % shards_) : found->second;
}

}  // namespace headroom
