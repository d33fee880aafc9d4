#include "engine/import/dry_run.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "engine/sql/objects.h"

namespace headroom {
namespace {

const char* FateOf(const TableImport& table) {
  if (table.action == TableAction::kCreate) return kWouldCreate;
  if (table.action == TableAction::kReplace) return kWouldReplace;
  if (table.action == TableAction::kTruncate) return kWouldTruncate;
  if (table.action != TableAction::kResume) return kWouldLoad;
  if (table.stage != TableStage::kLoading) return kWouldKeep;
  return table.transactional ? kWouldLoad : kWouldTruncate;
}

TableResult Foresee(const TableImport& table) {
  TableResult result{table.checkpoint.destination().Display(), FateOf(table)};
  if (result.result == kWouldKeep) return result;
  const int64_t loaded = result.result == kWouldLoad
                             ? std::reduce(table.counted_rows.begin(), table.counted_rows.end())
                             : 0;
  result.detail = Count(table.checkpoint.source().Rows() - loaded, "row") + " to load";
  return result;
}

// A trigger that the dump has too is among `results` already, and comes back.
void AddTriggersOfReplaced(JobContext& context, const std::vector<TableName>& tables,
                           std::vector<TableResult>& results) {
  std::map<std::string, std::set<std::string>> replaced;
  for (const TableName& name : tables) replaced[name.database].insert(name.table);
  for (const auto& [database, names] : replaced) {
    for (const Object& object : ListObjects(context.control(), context.dialect(), database)) {
      if (names.contains(object.table) &&
          std::ranges::count(results, object.Display(), &TableResult::table) == 0) {
        results.push_back({object.Display(), kWouldDrop, "with its table"});
      }
    }
  }
}

}  // namespace

std::string ReportDryRun(JobContext& context, const std::deque<TableImport>& tables,
                         std::vector<TableResult> others) {
  std::vector<TableResult> results;
  std::vector<TableName> replaced;
  for (const TableImport& table : tables) {
    results.push_back(Foresee(table));
    if (table.action == TableAction::kReplace) replaced.push_back(table.checkpoint.destination());
  }
  results.insert(results.end(), others.begin(), others.end());
  return ReportDryRun(context, std::move(results), replaced);
}

std::string ReportDryRun(JobContext& context, std::vector<TableResult> results,
                         const std::vector<TableName>& dropped_tables) {
  AddTriggersOfReplaced(context, dropped_tables, results);
  // Those come first, since a long list is cut in the status.
  const auto harmless =
      std::stable_partition(results.begin(), results.end(), [](const TableResult& each) {
        return each.result == kWouldReplace || each.result == kWouldTruncate ||
               each.result == kWouldDrop;
      });
  std::vector<std::string> destroyed;
  std::transform(results.begin(), harmless, std::back_inserter(destroyed),
                 std::mem_fn(&TableResult::table));
  for (TableResult& result : results) context.tracker().AddResult(std::move(result));
  return "This was a dry run, and nothing was changed. The import would drop or empty " +
         (destroyed.empty() ? "nothing" : ListSome(destroyed, 10));
}

}  // namespace headroom
