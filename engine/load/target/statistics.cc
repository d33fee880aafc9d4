#include "engine/load/target/statistics.h"

namespace headroom {
namespace {

void SetStages(ServerLink& link, const std::vector<LoadedTable>& tables, TableStage stage) {
  std::vector<const TableCheckpoint*> checkpoints;
  for (const LoadedTable& table : tables) {
    if (table.checkpoint != nullptr) checkpoints.push_back(table.checkpoint);
  }
  AdvanceStages(link.control(), checkpoints, stage);
}

}  // namespace

void BoundAutoAnalyze(Attempt& attempt, ServerLink& link,
                      const std::vector<AnalyzeTarget>& targets) {
  const std::string failures =
      DescribeFailures(AnalyzeTables(attempt, link, {}, targets, [](const TableResult&) {}));
  if (failures.empty()) return;
  if (attempt.request().import.analyze == AnalyzePolicy::kRequired) {
    throw Error(
        Reason::kAnalyzeFailed,
        "no rows were loaded, because the server's own ANALYZE of them could not be bounded: {}",
        failures);
  }
  attempt.tracker().Note(
      fmt::format("The server's own ANALYZE could not be bounded: {}.", failures));
}

void TryAnalyzeSmall(Attempt& attempt, ServerLink& link, Session& session, TableRecord& table) {
  const Traits& traits = link.traits();
  // A table that was there may have queries on it, and more rows than the import knows of.
  if (attempt.request().import.analyze == AnalyzePolicy::kSkip ||
      (!table.CreatesTable() &&
       (traits.analyze_stalls_behind_queries || traits.analyze_samples_rows)))
    return;
  // What a sample leaves in memory would lie under each later CREATE TABLE.
  if (traits.analyze_samples_rows && link.planner().IsTight()) return;
  const Cost cost = link.planner().NarrowCost();
  const AnalyzeSteps steps =
      link.dialect().PlanSmallAnalyze(table.load_name, table.shape.columns, table.size);
  if (steps.cost > cost.bytes) return;
  const auto ticket = session.Admit(cost);
  // A server that reports in rows has its verdict in the last.
  bool is_ok = true;
  try {
    session.connection().Query(steps.statements.at(0),
                               [&](const Row& row) { is_ok = row[3] == "OK"; });
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    return;
  }
  table.analyzed = is_ok;
  if (!steps.detail.empty())
    attempt.tracker().AddResult({table.destination.Display(), kAnalyzed, steps.detail});
  if (!steps.lasting.empty()) attempt.tracker().Note(steps.lasting);
}

std::vector<LoadedTable> RecordAnalyzed(Attempt& attempt, ServerLink& link,
                                        const std::vector<LoadedTable>& tables) {
  std::vector<LoadedTable> analyzed;
  std::vector<LoadedTable> waiting;
  for (const LoadedTable& table : tables)
    (table.record->analyzed ? analyzed : waiting).push_back(table);
  SetStages(link, analyzed, TableStage::kDone);
  attempt.tracker().Add({.work = std::ssize(analyzed) * kWorkPerTable / 2});
  return waiting;
}

void AnalyzeImported(Attempt& attempt, ServerLink& link, std::unique_ptr<Session> session,
                     const std::vector<LoadedTable>& loaded) {
  const std::vector<LoadedTable> tables = RecordAnalyzed(attempt, link, loaded);
  Tracker& tracker = attempt.tracker();
  const AnalyzePolicy policy = attempt.request().import.analyze;
  if (policy == AnalyzePolicy::kSkip) return SetStages(link, tables, TableStage::kDone);
  SetStages(link, tables, TableStage::kAnalyzing);
  tracker.SetStage("Analyzing");
  std::vector<AnalyzeTarget> names;
  names.reserve(tables.size());
  std::map<std::string, std::string> shown;
  for (const LoadedTable& table : tables) {
    names.push_back({table.record->load_name});
    shown[table.record->load_name.Display()] = table.record->destination.Display();
  }
  const std::vector<TableResult> results = AnalyzeTables(
      attempt, link, {}, names,
      [&](TableResult result) {
        result.table = shown.at(result.table);
        if (!result.detail.empty()) tracker.AddResult(std::move(result));
        tracker.Add({.work = kWorkPerTable / 2});
      },
      std::move(session));

  const bool required = policy == AnalyzePolicy::kRequired;
  std::vector<LoadedTable> finished;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!required || results[i].result == kAnalyzed) finished.push_back(tables[i]);
  }
  SetStages(link, finished, TableStage::kDone);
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
