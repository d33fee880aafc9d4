#include "engine/import/statistics.h"

#include "engine/import/table_import.h"

namespace headroom {

void BoundAutoAnalyze(JobContext& context, const std::vector<AnalyzeTarget>& targets) {
  const std::string failures =
      DescribeFailures(AnalyzeTables(context, {}, targets, [](const TableResult&) {}));
  if (failures.empty()) return;
  if (context.request().import.analyze == AnalyzePolicy::kRequired) {
    throw Error(
        Reason::kAnalyzeFailed,
        "no rows were loaded, because the server's own ANALYZE of them could not be bounded: {}",
        failures);
  }
  context.tracker().Note(
      fmt::format("The server's own ANALYZE could not be bounded: {}.", failures));
}

bool TryAnalyzeSmall(JobContext& context, Session& session, const TableName& table) {
  if (context.request().import.analyze == AnalyzePolicy::kSkip ||
      !context.traits().cheap_small_analyze)
    return false;
  const auto ticket = session.Admit(context.NarrowCost());
  bool done = false;
  try {
    session.connection().Query("ANALYZE TABLE " + table.Quoted(),
                               [&](const Row& row) { done = row[3] == "OK"; });
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
  }
  return done;
}

void AnalyzeImported(
    JobContext& context, std::unique_ptr<Session> session,
    const std::vector<const TableCheckpoint*>& tables,
    const std::function<void(const std::vector<const TableCheckpoint*>&, TableStage)>& advance) {
  Tracker& tracker = context.tracker();
  const AnalyzePolicy policy = context.request().import.analyze;
  if (policy == AnalyzePolicy::kSkip) return advance(tables, TableStage::kDone);
  advance(tables, TableStage::kAnalyzing);
  tracker.SetStage("Analyzing");
  std::vector<AnalyzeTarget> names;
  names.reserve(tables.size());
  for (const TableCheckpoint* table : tables) names.push_back({table->destination()});
  const std::vector<TableResult> results = AnalyzeTables(
      context, {}, names,
      [&](const TableResult& result) {
        if (!result.detail.empty()) tracker.AddResult(result);
        tracker.Add({.work = kWorkPerTable / 2});
      },
      std::move(session));

  const bool required = policy == AnalyzePolicy::kRequired;
  std::vector<const TableCheckpoint*> finished;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!required || results[i].result == kAnalyzed) finished.push_back(tables[i]);
  }
  advance(finished, TableStage::kDone);
  const std::string failures = DescribeFailures(results);
  if (failures.empty()) return;
  if (required) {
    throw Error(
        Reason::kAnalyzeFailed,
        "the data is loaded, but {}; fix that and run the import again, which only analyzes",
        failures);
  }
  tracker.Note(fmt::format("The data is loaded, but {}.", failures));
}

}  // namespace headroom
