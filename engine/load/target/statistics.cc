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
  if (attempt.request().import.analyze == AnalyzePolicy::kSkip ||
      !link.traits().cheap_small_analyze ||
      (link.traits().analyze_stalls_behind_queries && !table.CreatesTable()))
    return;
  const auto ticket = session.Admit(link.planner().NarrowCost());

  try {
    session.connection().Query(link.traits().topology.AnalyzeStatement() + table.load_name.Quoted(),
                               [&](const Row& row) { table.analyzed = row[3] == "OK"; });
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
  }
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
