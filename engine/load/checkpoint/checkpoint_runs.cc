#include "engine/load/checkpoint/checkpoint_runs.h"

#include <algorithm>

#include "engine/load/checkpoint/rejects.h"
#include "engine/storage/checksum.h"

namespace headroom {

std::vector<RunSummary> ListRuns(Connection& connection, const std::string& schema) {
  const ImportRun any{.schema = schema};
  std::map<std::string, RunSummary> by_id;
  const auto add = [&](const Row& row) {
    const ImportRun run{std::string(row[0]), std::string(row[1]), schema};
    const std::string id = Checksum::Of(run.fingerprint + run.run_id).substr(0, 12);
    RunSummary& summary = by_id.try_emplace(id, RunSummary{id, run}).first->second;
    const bool done = row[3] == NameOf(TableStage::kDone);
    summary.finished = summary.finished && done;
    summary.updated_at = std::max(summary.updated_at, std::string(row[4]));
    if (row[2].empty()) return;  // It stands for objects or an account.
    summary.databases.emplace(row[2]);
    ++summary.tables;
    summary.tables_done += done ? 1 : 0;
    summary.rows += row.Integer(5);
  };
  QueryCheckpoints(
      connection,
      fmt::format("SELECT fingerprint, run_id, target_database, stage, DATE_FORMAT(updated_at, "
                  "'%Y-%m-%dT%TZ'), (SELECT SUM(rows_done) FROM {} f WHERE f.id = t.id AND "
                  "f.rows_done >= 0) FROM {} t",
                  any.FilesTable().Quoted(), any.TablesTable().Quoted()),
      add);
  std::vector<RunSummary> runs;
  runs.reserve(by_id.size());
  for (auto& [id, summary] : by_id) runs.push_back(std::move(summary));
  std::ranges::stable_sort(runs, {}, &RunSummary::updated_at);
  return runs;
}

std::optional<RunSummary> LastRunInto(Connection& connection, const std::string& schema,
                                      const std::set<TableName>& tables) {
  const std::vector<RunSummary> runs = ListRuns(connection, schema);
  for (size_t i = runs.size(); i-- > 0;) {
    const RunSummary& each = runs[i];
    bool touches = false;
    connection.Query(
        fmt::format(
            "SELECT target_database, target_table FROM {} WHERE fingerprint = {} AND run_id = {}",
            each.run.TablesTable().Quoted(), QuoteString(each.run.fingerprint),
            QuoteString(each.run.run_id)),
        [&](const Row& row) {
          touches |= tables.contains({std::string(row[0]), std::string(row[1])});
        });
    if (touches) return each;
  }
  return std::nullopt;
}

void RemoveRuns(Connection& connection, const std::string& schema,
                const std::vector<std::string>& ids, bool force) {
  const std::vector<RunSummary> runs = ListRuns(connection, schema);
  std::vector<ImportRun> chosen;
  for (const std::string& id : ids) {
    const auto found = std::ranges::find(runs, id, &RunSummary::id);
    if (found == runs.end()) {
      throw Error(Reason::kInvalidSpec,
                  "{} holds no run with the ID \"{}\"; `headroom checkpoints list` shows the IDs",
                  schema, Abbreviate(id, 80));
    }
    if (!found->finished && !force) {
      throw Error(Reason::kInvalidSpec,
                  "the run {} is unfinished, and without its checkpoint it cannot go on; finish "
                  "it, or add --force",
                  id);
    }
    chosen.push_back(found->run);
  }
  const ImportRun any{.schema = schema};
  std::vector<TableName> dependents = {any.FilesTable()};
  if (HasRejectsTable(connection, any)) dependents.push_back(any.RejectsTable());
  connection.Execute("BEGIN");
  for (const ImportRun& run : chosen) {
    const std::string tables =
        fmt::format("FROM {} WHERE fingerprint = {} AND run_id = {}", run.TablesTable().Quoted(),
                    QuoteString(run.fingerprint), QuoteString(run.run_id));
    for (const TableName& dependent : dependents) {
      connection.Execute(
          fmt::format("DELETE FROM {} WHERE id IN (SELECT id {})", dependent.Quoted(), tables));
    }
    connection.Execute("DELETE " + tables);
  }
  connection.Execute("COMMIT");
}

}  // namespace headroom
