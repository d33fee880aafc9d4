#include "engine/extract/spread/units.h"

#include <algorithm>

#include "engine/extract/chunks/closed_ranges.h"
#include "engine/sizing/shard_balance.h"

namespace headroom {
namespace {

constexpr Bytes kCostOfOpening = 16 * kKiB;

}  // namespace

Bytes EstimateBytes(const Table& table) {
  Bytes least_row = 0;
  for (const Column& column : table.columns) least_row += std::min<Bytes>(column.max_bytes, 8);
  return std::max(table.estimated_bytes, table.estimated_rows * least_row);
}

Bytes BytesLeft(const TableWork& work, size_t index) {
  const Table& table = work.tables[index];
  if (work.progress[index].begun && work.progress[index].pending.empty()) return 0;
  const auto done = static_cast<double>(work.dumped[index].Rows());
  // Statistics can be low, so a table that is not done always counts for something.
  const double left = std::max(0.1, 1 - done / static_cast<double>(table.estimated_rows + 1));
  return kCostOfOpening + static_cast<Bytes>(left * static_cast<double>(EstimateBytes(table)));
}

std::vector<SizedSpan> CutEvenly(const SizedSpan& whole, const std::string& low,
                                 const std::string& high, Bytes unit) {
  const auto distance = static_cast<int64_t>(IntegerDistance(low, high));
  const int64_t count = std::max<int64_t>(1, std::min((whole.bytes + unit - 1) / unit, distance));
  std::vector<SizedSpan> parts(count, {whole.span, whole.bytes / count});
  for (int64_t i = 1; i < count; ++i) {
    const int64_t step = distance / count * i + distance % count * i / count;
    parts[i - 1].span.through = parts[i].span.after = {IntegerPlus(low, step).value_or(high)};
  }
  return parts;
}

std::vector<std::vector<DumpUnit>> AssignUnits(const TableWork& work,
                                               const std::map<size_t, std::vector<SizedSpan>>& cut,
                                               int shards) {
  std::vector<DumpUnit> units;
  for (size_t table = 0; table < work.tables.size(); ++table) {
    const TableProgress& progress = work.progress[table];
    const Bytes left = BytesLeft(work, table);
    if (const auto measured = cut.find(table); measured != cut.end()) {
      for (const auto& [span, bytes] : measured->second) units.push_back({table, span, bytes});
    } else if (!progress.begun) {
      units.push_back({table, std::nullopt, left});
    } else {
      for (const Span& span : progress.pending)
        units.push_back({table, span, left / std::ssize(progress.pending)});
    }
  }
  std::vector<Bytes> sizes(units.size());
  std::ranges::transform(units, sizes.begin(), &DumpUnit::bytes);
  const std::vector<int> assigned = AssignToShards(sizes, shards);
  std::vector<std::vector<DumpUnit>> shares(shards);
  for (size_t i = 0; i < units.size(); ++i) shares[assigned[i]].push_back(std::move(units[i]));
  return shares;
}

}  // namespace headroom
