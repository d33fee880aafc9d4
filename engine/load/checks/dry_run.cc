#include "engine/load/checks/dry_run.h"

#include <algorithm>
#include <numeric>

namespace headroom {
namespace {

const char* PredictedResult(const TableImport& table) {
  if (table.action != TableAction::kResume || table.stage != TableStage::kLoading)
    return DryRunResultOf(table);
  if (table.IsSwapped()) return kWouldSwap;
  return table.transactional ? kWouldLoad : kWouldTruncate;
}

}  // namespace

TableResult DryRunRowOf(const TableImport& table) {
  TableResult result{table.destination.Display(), PredictedResult(table)};
  if (result.result == kWouldKeep) return result;
  const int64_t loaded = result.result == kWouldLoad
                             ? std::reduce(table.counted_rows.begin(), table.counted_rows.end())
                             : 0;
  result.detail = Count(table.source.Rows() - loaded, "row") + " to load";
  return result;
}

std::string ReportDryRun(Tracker& tracker, std::vector<TableResult> results) {
  // The results that destroy something come first, since a long list is cut in the status.
  const auto harmless =
      std::stable_partition(results.begin(), results.end(), [](const TableResult& each) {
        return each.result == kWouldReplace || each.result == kWouldSwap ||
               each.result == kWouldTruncate || each.result == kWouldDrop;
      });
  std::vector<std::string> destroyed;
  std::transform(results.begin(), harmless, std::back_inserter(destroyed),
                 std::mem_fn(&TableResult::table));
  for (TableResult& result : results) tracker.AddResult(std::move(result));
  return "This was a dry run, and nothing was changed. The import would drop or empty " +
         (destroyed.empty() ? "nothing" : ListSome(destroyed, 10));
}

}  // namespace headroom
