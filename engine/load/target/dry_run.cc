#include "engine/load/target/dry_run.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/sql/catalog/objects.h"

namespace headroom {
namespace {

const char* PredictedResult(const TableImport& table) {
  if (table.action != TableAction::kResume || table.stage != TableStage::kLoading)
    return DryRunResultOf(table);
  return table.transactional ? kWouldLoad : kWouldTruncate;
}

TableResult DryRunRowOf(const TableImport& table) {
  TableResult result{table.destination.Display(), PredictedResult(table)};
  if (result.result == kWouldKeep) return result;
  const int64_t loaded = result.result == kWouldLoad
                             ? std::reduce(table.counted_rows.begin(), table.counted_rows.end())
                             : 0;
  result.detail = Count(table.source.Rows() - loaded, "row") + " to load";
  return result;
}

// A trigger that the dump has too is among `results` already, and comes back.
void AddTriggersOfReplaced(ServerLink& link, const std::vector<TableName>& tables,
                           std::vector<TableResult>& results) {
  std::map<std::string, std::set<std::string>> replaced;
  for (const TableName& name : tables) replaced[name.database].insert(name.table);
  for (const auto& [database, names] : replaced) {
    for (const Object& object : ListObjects(link.control(), link.dialect(), database)) {
      if (names.contains(object.table) &&
          std::ranges::count(results, object.Display(), &TableResult::table) == 0) {
        results.push_back({object.Display(), kWouldDrop, "with its table"});
      }
    }
  }
}

}  // namespace

std::string ReportDryRun(Attempt& attempt, ServerLink& link, const std::deque<TableImport>& tables,
                         std::vector<TableResult> others) {
  std::vector<TableResult> results;
  std::vector<TableName> replaced;
  for (const TableImport& table : tables) {
    results.push_back(DryRunRowOf(table));
    if (table.action == TableAction::kReplace) replaced.push_back(table.destination.name);
  }
  results.insert(results.end(), others.begin(), others.end());
  return ReportDryRun(attempt, link, std::move(results), replaced);
}

std::string ReportDryRun(Attempt& attempt, ServerLink& link, std::vector<TableResult> results,
                         const std::vector<TableName>& dropped_tables) {
  AddTriggersOfReplaced(link, dropped_tables, results);
  // The results that destroy something come first, since a long list is cut in the status.
  const auto harmless =
      std::stable_partition(results.begin(), results.end(), [](const TableResult& each) {
        return each.result == kWouldReplace || each.result == kWouldTruncate ||
               each.result == kWouldDrop;
      });
  std::vector<std::string> destroyed;
  std::transform(results.begin(), harmless, std::back_inserter(destroyed),
                 std::mem_fn(&TableResult::table));
  for (TableResult& result : results) attempt.tracker().AddResult(std::move(result));
  return "This was a dry run, and nothing was changed. The import would drop or empty " +
         (destroyed.empty() ? "nothing" : ListSome(destroyed, 10));
}

}  // namespace headroom
