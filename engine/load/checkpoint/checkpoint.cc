#include "engine/load/checkpoint/checkpoint.h"

#include <algorithm>
#include <utility>

#include "engine/runtime/hashed_options.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/dialect/in_database.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

constexpr int kCheckpointVersion = 1;
constexpr size_t kRowsPerStatement = 1000;
constexpr int64_t kFirstDuplicatesSlot = -2;

TableStage StageIn(std::string_view version, std::string_view stage) {
  const auto parsed = ParseEnum<TableStage>(stage);
  if (ParseInteger(version) == kCheckpointVersion && parsed) return *parsed;
  throw Error(Reason::kUnsupportedDump,
              "this import's checkpoint has version {}, and this release reads version {}; upgrade "
              "Headroom",
              version, kCheckpointVersion);
}

[[noreturn]] void ThrowNeedsGrant(const SqlError& error, const ImportRun& run) {
  throw Error(
      error.reason(),
      "cannot keep the import's checkpoint: {}; grant the account CREATE, SELECT, INSERT, UPDATE "
      "and DELETE on {}.*, or name another schema with checkpointSchema (--checkpoint-schema)",
      error.what(), QuoteName(run.schema));
}

std::string IntoTables(const ImportRun& run) {
  return fmt::format(
      "INTO {} (id, version, fingerprint, run_id, target_database, target_table, stage) VALUES ",
      run.TablesTable().Quoted());
}

std::string CreatingRow(const TableCheckpoint& table, TableStage stage = TableStage::kCreating) {
  return fmt::format("('{}', {}, '{}', {}, {}, {}, '{}')", table.id(), kCheckpointVersion,
                     table.run().fingerprint, QuoteString(table.run().run_id),
                     QuoteString(table.destination().database),
                     QuoteString(table.destination().table), NameOf(stage));
}

void WritePositions(Connection& connection, const TableCheckpoint& table,
                    const std::vector<int64_t>& positions) {
  const size_t files = positions.size();
  for (size_t first = 0; first < files; first += kRowsPerStatement) {
    std::string insert = fmt::format("REPLACE INTO {} (id, file, rows_done) VALUES ",
                                     table.run().FilesTable().Quoted());
    for (size_t file = first; file < std::min(files, first + kRowsPerStatement); ++file) {
      insert += fmt::format("('{}', {}, {}),", table.id(), file, positions[file]);
    }
    insert.pop_back();
    connection.Execute(insert);
  }
}

// While one import creates the checkpoint tables and another asks for their schema, MySQL may find
// a third's statement deadlocked on metadata locks. That comes before its first row, and frees the
// other two.
template <typename Step>
auto RetryingDeadlocks(const Step& step) {
  constexpr int kMostTries = 5;
  for (int tries = 1;; ++tries) {
    try {
      return step();
    } catch (const SqlError& error) {
      if (error.code() != kSqlDeadlock || tries == kMostTries) throw;
    }
  }
}

}  // namespace

ImportRun RunFor(const JobRequest& request, const std::string& fingerprint) {
  const std::string options = HashedOptions(request.import);
  const RunIdentity& who = request.identity;
  std::string run_id = who.run_id;
  if (!who.name.empty())
    run_id =
        fmt::format("{}/{}{}{}", who.namespace_name, who.name, run_id.empty() ? "" : "/", run_id);
  return {options.empty() ? fingerprint : Checksum::Of(fingerprint + options), std::move(run_id),
          request.import.checkpoint_schema};
}

TableCheckpoint::TableCheckpoint(const ImportRun& run, const TableName& source,
                                 TableName destination)
    : run_(&run),

      destination_(std::move(destination)),
      id_(Checksum::Of(run.fingerprint + QuoteName(run.run_id) + " " + source.Quoted() + " " +
                       destination_.Quoted())) {}

std::optional<TableStage> TableCheckpoint::ReadStage(Connection& connection) const {
  const auto row = connection.FirstRow(fmt::format("SELECT version, stage FROM {} WHERE id = '{}'",
                                                   run_->TablesTable().Quoted(), id_));
  if (row.empty()) return std::nullopt;
  return StageIn(row[0], row[1]);
}

bool TableCheckpoint::CountsRows(Connection& connection) const {
  return connection.Integer(fmt::format("SELECT MAX(rows_done) FROM {} WHERE id = '{}'",
                                        run_->FilesTable().Quoted(), id_)) > 0;
}

std::vector<std::string> TableCheckpoint::Rivals(Connection& connection) const {
  std::vector<std::string> ids;
  connection.Query(
      fmt::format(
          "SELECT id FROM {} WHERE target_database = {} AND target_table = {} AND id <> '{}'",
          run_->TablesTable().Quoted(), QuoteString(destination_.database),
          QuoteString(destination_.table), id_),
      [&](const Row& row) { ids.emplace_back(row[0]); });
  return ids;
}

void TableCheckpoint::Begin(Connection& connection, bool keeps_rows) const {
  std::vector<std::string> obsolete = keeps_rows ? std::vector<std::string>() : Rivals(connection);
  obsolete.insert(obsolete.begin(), id_);
  connection.Execute("BEGIN");
  for (const std::string& id : obsolete) {
    for (const TableName& table : {run_->FilesTable(), run_->TablesTable()}) {
      connection.Execute(
          fmt::format("DELETE FROM {} WHERE id = {}", table.Quoted(), QuoteString(id)));
    }
  }
  connection.Execute(fmt::format("INSERT {}{}", IntoTables(*run_), CreatingRow(*this)));
  connection.Execute("COMMIT");
}

void TableCheckpoint::BeginLoading(Connection& connection,
                                   const std::vector<int64_t>& positions) const {
  connection.Execute("BEGIN");
  WritePositions(connection, *this, positions);
  connection.Execute(fmt::format("UPDATE {} SET stage = 'loading' WHERE id = '{}'",
                                 run_->TablesTable().Quoted(), id_));
  connection.Execute("COMMIT");
}

bool TableCheckpoint::TryBeginLoading(Connection& connection,
                                      const std::vector<int64_t>& positions) const {
  if (connection.Execute(
          fmt::format("UPDATE {} SET stage = 'loading' WHERE id = '{}' AND stage = 'creating'",
                      run_->TablesTable().Quoted(), id_)) != 1) {
    return false;
  }
  WritePositions(connection, *this, positions);
  return true;
}

void TableCheckpoint::Insert(Connection& connection, TableStage stage) const {
  connection.Execute(
      fmt::format("INSERT IGNORE {}{}", IntoTables(*run_), CreatingRow(*this, stage)));
}

void TableCheckpoint::Remove(Connection& connection) const {
  // In this order, a crash between the two leaves only positions that Begin() removes.
  for (const TableName& table : {run_->TablesTable(), run_->FilesTable()}) {
    connection.Execute(fmt::format("DELETE FROM {} WHERE id = '{}'", table.Quoted(), id_));
  }
}

int64_t TableCheckpoint::ReadPosition(Connection& connection, size_t file) const {
  const auto row =
      connection.FirstRow(fmt::format("SELECT rows_done FROM {} WHERE id = '{}' AND file = {}",
                                      run_->FilesTable().Quoted(), id_, file));
  if (row.empty()) {
    throw Error(Reason::kSourceChanged, "another import took over {} while this one loaded it",
                destination_.Display());
  }
  return ParseInteger(row[0]).value();
}

bool TableCheckpoint::TryAdvance(Connection& connection, size_t file, int64_t from,
                                 int64_t to) const {
  return connection.Execute(fmt::format(
             "UPDATE {} SET rows_done = {} WHERE id = '{}' AND file = {} AND rows_done = {}",
             run_->FilesTable().Quoted(), to, id_, file, from)) == 1;
}

void TableCheckpoint::SetPosition(Connection& connection, size_t file, int64_t position) const {
  connection.Execute(fmt::format("UPDATE {} SET rows_done = {} WHERE id = '{}' AND file = {}",
                                 run_->FilesTable().Quoted(), position, id_, file));
}

// Both the slots and the counts are negative, so that no reader takes them for a file's rows.
void TableCheckpoint::AddDuplicates(Connection& connection, size_t file,
                                    const Duplicates& more) const {
  if (more.skipped == 0 && more.updated == 0) return;
  const int64_t slot = kFirstDuplicatesSlot - 2 * static_cast<int64_t>(file);
  connection.Execute(
      fmt::format("INSERT INTO {0} (id, file, rows_done) VALUES ('{1}', {2}, {3}), ('{1}', {4}, "
                  "{5}) ON DUPLICATE KEY UPDATE rows_done = rows_done + VALUES(rows_done)",
                  run_->FilesTable().Quoted(), id_, slot, -more.skipped, slot - 1, -more.updated));
}

Duplicates TableCheckpoint::ReadDuplicates(Connection& connection) const {
  Duplicates all;
  connection.Query(fmt::format("SELECT file, -rows_done FROM {} WHERE id = '{}' AND file <= {}",
                               run_->FilesTable().Quoted(), id_, kFirstDuplicatesSlot),
                   [&](const Row& row) {
                     (row.Integer(0) % 2 == 0 ? all.skipped : all.updated) += row.Integer(1);
                   });
  return all;
}

void TableCheckpoint::SetDone(Connection& connection, const std::vector<int64_t>& positions) const {
  Begin(connection, /*keeps_rows=*/false);
  BeginLoading(connection, positions);
  AdvanceStages(connection, {this}, TableStage::kDone);
}

std::vector<const TableCheckpoint*> BeginNew(Connection& connection,
                                             const std::vector<const TableCheckpoint*>& tables) {
  constexpr size_t kAtOnce = 200;
  std::vector<const TableCheckpoint*> begun;
  for (size_t first = 0; first < tables.size(); first += kAtOnce) {
    const ImportRun& run = tables[first]->run();
    std::map<TableName, const TableCheckpoint*> unknown;
    std::vector<std::string> conditions;
    for (size_t i = first; i < std::min(tables.size(), first + kAtOnce); ++i) {
      const TableName& name = tables[i]->destination();
      unknown[name] = tables[i];
      conditions.push_back(fmt::format("(target_database = {} AND target_table = {})",
                                       QuoteString(name.database), QuoteString(name.table)));
    }
    connection.Query(fmt::format("SELECT target_database, target_table FROM {} WHERE {}",
                                 run.TablesTable().Quoted(), fmt::join(conditions, " OR ")),
                     [&](const Row& row) {
                       unknown.erase({std::string(row[0]), std::string(row[1])});
                     });
    std::vector<std::string> rows;
    rows.reserve(unknown.size());
    for (const auto& [name, table] : unknown)
      rows.push_back(CreatingRow(*begun.emplace_back(table)));
    if (rows.empty()) continue;
    // A rival attempt may be doing the same.
    connection.Execute("BEGIN");
    connection.Execute(fmt::format("INSERT IGNORE {}{}", IntoTables(run), fmt::join(rows, ", ")));
    connection.Execute("COMMIT");
  }
  return begun;
}

void BeginLoading(Connection& connection,
                  const std::vector<std::pair<TableCheckpoint, std::vector<int64_t>>>& tables) {
  for (size_t first = 0; first < tables.size(); first += kRowsPerStatement) {
    const ImportRun& run = tables[first].first.run();
    std::vector<std::string_view> ids;
    std::vector<std::string> rows;
    for (size_t i = first; i < std::min(tables.size(), first + kRowsPerStatement); ++i) {
      const auto& [table, slots] = tables[i];
      ids.push_back(table.id());
      for (size_t slot = 0; slot < slots.size(); ++slot)
        rows.push_back(fmt::format("('{}', {}, {})", table.id(), slot, slots[slot]));
    }
    connection.Execute("BEGIN");
    connection.Execute(fmt::format("REPLACE INTO {} (id, file, rows_done) VALUES {}",
                                   run.FilesTable().Quoted(), fmt::join(rows, ",")));
    connection.Execute(
        fmt::format("UPDATE {} SET stage = 'loading' WHERE id IN ('{}') AND stage = 'creating'",
                    run.TablesTable().Quoted(), fmt::join(ids, "','")));
    connection.Execute("COMMIT");
  }
}

void AdvanceStages(Connection& connection, const std::vector<const TableCheckpoint*>& tables,
                   TableStage stage) {
  for (size_t first = 0; first < tables.size(); first += kRowsPerStatement) {
    std::vector<std::string_view> ids;
    for (size_t i = first; i < std::min(tables.size(), first + kRowsPerStatement); ++i)
      ids.push_back(tables[i]->id());
    connection.Execute(
        "BEGIN");  // On TiDB a lone statement is optimistic, and would fail beside a rival's.
    connection.Execute(fmt::format(
        "UPDATE {} SET stage = '{}' WHERE id IN ('{}') AND stage NOT IN ('creating', 'done')",
        tables[first]->run().TablesTable().Quoted(), NameOf(stage), fmt::join(ids, "','")));
    connection.Execute("COMMIT");
  }
}

void QueryCheckpoints(Connection& connection, std::string_view select,
                      const std::function<void(const Row&)>& on_row) {
  try {
    RetryingDeadlocks([&] { connection.Query(select, on_row); });
  } catch (const SqlError& error) {
    if (error.code() != kSqlNoSuchTable && error.code() != kSqlUnknownDatabase) throw;
  }
}

void QueryRun(Connection& connection, const ImportRun& run, std::string_view select,
              const std::function<void(const Row&)>& on_row) {
  try {
    QueryCheckpoints(connection, select, on_row);
  } catch (const SqlError& error) {
    if (error.reason() == Reason::kAccessDenied) ThrowNeedsGrant(error, run);
    if (error.code() == kSqlUnknownColumn) {
      throw Error(Reason::kInvalidSpec,
                  "{} has an import_tables or import_files that is not Headroom's; choose another "
                  "checkpoint schema",
                  run.schema);
    }
    throw;
  }
}

std::map<std::string, StoredTable> ReadRun(Connection& connection, const ImportRun& run) {
  std::map<std::string, StoredTable> tables;
  QueryRun(connection, run,
           fmt::format("SELECT t.id, t.version, t.stage, f.file, f.rows_done FROM {} t "
                       "LEFT JOIN {} f ON f.id = t.id AND f.file >= 0 "
                       "WHERE t.fingerprint = '{}' AND t.run_id = {}",
                       run.TablesTable().Quoted(), run.FilesTable().Quoted(), run.fingerprint,
                       QuoteString(run.run_id)),
           [&](const Row& row) {
             StoredTable& table = tables[std::string(row[0])];
             table.stage = StageIn(row[1], row[2]);
             if (row.Integer(4) != 0) table.positions[row.Integer(3)] = row.Integer(4);
           });
  return tables;
}

bool HasBegun(Connection& connection, const ImportRun& run) {
  bool found = false;
  QueryCheckpoints(
      connection,
      fmt::format("SELECT 1 FROM {} WHERE fingerprint = '{}' AND run_id = {} LIMIT 1",
                  run.TablesTable().Quoted(), run.fingerprint, QuoteString(run.run_id)),
      [&](const Row&) { found = true; });
  return found;
}

void LockByRow(Connection& connection, const ImportRun& run, const std::string& name) {
  connection.Execute("BEGIN");
  connection.Execute(fmt::format("INSERT INTO {} (id, file, rows_done) VALUES ('{}', -1, 0)",
                                 run.FilesTable().Quoted(), name));
}

bool LoadDataRollsBack(Connection& connection, const ImportRun& run) {
  const std::string id = Checksum::Of(connection.FirstRow("SELECT UUID()").at(0));
  const std::string row = id + "\t-1\t0\n";
  std::string_view unsent = row;
  int64_t loaded = 0;
  connection.Execute("BEGIN");
  try {
    loaded = connection.LoadData(
        "LOAD DATA LOCAL INFILE 'headroom' INTO TABLE " + run.FilesTable().Quoted(),
        [&] { return std::exchange(unsent, {}); });
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
  }
  connection.Execute("ROLLBACK");
  const int64_t kept = connection.Execute(
      fmt::format("DELETE FROM {} WHERE id = '{}'", run.FilesTable().Quoted(), id));
  return loaded == 1 && kept == 0;
}

std::string CheckpointTableOptions() {
  return fmt::format("ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin COMMENT='{}'",
                     kCheckpointComment);
}

bool HasCheckpointTables(Connection& connection, const Dialect& dialect, const ImportRun& run) {
  return RetryingDeadlocks([&] {
    return FindTable(connection, dialect, run.TablesTable()) &&
           FindTable(connection, dialect, run.FilesTable());
  });
}

void CreateCheckpointTables(Connection& connection, const Dialect& dialect, const ImportRun& run) {
  const bool exist = HasCheckpointTables(connection, dialect, run);
  // On Galera each DDL stops every node.
  if (exist && (!dialect.traits().topology.logs || dialect.traits().topology.galera)) return;
  constexpr std::string_view kId = "CHAR(32) CHARACTER SET ascii COLLATE ascii_bin NOT NULL";
  const std::string options = CheckpointTableOptions();
  const auto create = [&](const std::string& statement) {
    RetryingDeadlocks([&] { connection.Execute(statement); });
  };
  try {
    // It would lock a schema that is there against all others, and only replicas may need it then.
    if (dialect.traits().topology.logs ||
        std::ranges::count(ListDatabases(connection), run.schema) == 0)
      create("CREATE DATABASE IF NOT EXISTS " + QuoteName(run.schema));
    const InDatabase in_schema(connection, dialect, run.schema);
    create(fmt::format(
        "CREATE TABLE IF NOT EXISTS {0} (id {1} PRIMARY KEY, version INT NOT NULL, fingerprint "
        "{1}, "
        "run_id TEXT NOT NULL, target_database VARCHAR(64) NOT NULL, target_table VARCHAR(64) NOT "
        "NULL, "
        "stage VARCHAR(16) NOT NULL, updated_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON "
        "UPDATE "
        "CURRENT_TIMESTAMP, KEY (fingerprint), KEY (target_database, target_table)) {2}",
        run.TablesTable().Quoted(), kId, options));
    create(
        fmt::format("CREATE TABLE IF NOT EXISTS {} (id {}, file INT NOT NULL, rows_done BIGINT NOT "
                    "NULL, PRIMARY KEY (id, file)) {}",
                    run.FilesTable().Quoted(), kId, options));
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    if (!exist) ThrowNeedsGrant(error, run);
  }
}

}  // namespace headroom
