#include "engine/load/verbatim/verbatim_target.h"

#include <algorithm>

#include "engine/load/script/script_target.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {
namespace {

// A checkpoint has 1 in this slot if its database was not there before.
constexpr size_t kWasAbsentSlot = 0;

const std::string& DatabaseOf(const TableCheckpoint& checkpoint) {
  return checkpoint.destination().database;
}

}  // namespace

VerbatimTarget::VerbatimTarget(Attempt& attempt, ServerLink& link, ImportRun run,
                               const FileReach& reach, std::string why)
    : link_(link),
      run_(std::move(run)),
      reach_(reach),
      why_(std::move(why)),
      connection_(link.ConnectAside(attempt.stop())),
      ignores_case_(connection_->Integer("SELECT @@lower_case_table_names") != 0) {
  std::set<std::string> names;
  for (const std::string& name : reach.databases)
    names.insert(ignores_case_ ? ToLower(name) : name);
  for (const std::string& name : ListDatabases(*connection_)) {
    const std::string lower = ToLower(name);
    // No statement can change these two.
    const bool is_only_read = lower == "information_schema" || lower == "performance_schema";
    if ((ignores_case_ && names.erase(lower) > 0) ||
        (reach.qualifiers.contains(lower) && !is_only_read))
      names.insert(name);
  }
  for (const std::string& name : names) {
    if (IsSystemSchema(name) || EqualsIgnoringCase(name, run_.schema))
      throw Error(Reason::kUnsupportedDump,
                  "{}. The file could run as written, but it names the database {}; take that out, "
                  "or run the file with the mysql client",
                  why_, name);
    checkpoints_.emplace_back(run_, TableName(), TableName{name, ""});
  }
}

bool VerbatimTarget::Exists(const std::string& database) {
  return std::ranges::count(ListDatabases(*connection_), database) > 0;
}

// Triggers go with their tables, and a table may draw on a sequence.
std::vector<SchemaObject> VerbatimTarget::ObjectsIn(const std::string& database) {
  std::vector<SchemaObject> objects;
  if (!Exists(database)) return objects;
  for (const Table& table : ListTablesIn(*connection_, database, TableDetail::kNames))
    objects.push_back({.name = table.name});
  for (const Object& object : ListObjects(*connection_, link_.dialect(), database)) {
    if (object.kind != ObjectKind::kTrigger) objects.push_back(SchemaObject::Of(object));
  }
  return objects;
}

TableStage VerbatimTarget::ReadStage() {
  const std::map<std::string, StoredTable> stored = ReadRun(*connection_, run_);
  TableStage least = TableStage::kDone;
  bool is_gone = true;
  for (const TableCheckpoint& checkpoint : checkpoints_) {
    const auto found = stored.find(checkpoint.id());
    least = std::min(least, found == stored.end() ? TableStage::kCreating : found->second.stage);
    is_gone = is_gone && ObjectsIn(DatabaseOf(checkpoint)).empty();
  }
  return is_gone ? TableStage::kCreating : least;
}

// An import that has come to the database since has made it its own.
bool VerbatimTarget::IsUnfinished(const TableCheckpoint& checkpoint) {
  bool is_unfinished = false;
  QueryRun(
      *connection_, run_,
      fmt::format("SELECT 1 FROM {0} own WHERE id = '{1}' AND stage = 'loading' AND NOT EXISTS "
                  "(SELECT 1 FROM {0} other WHERE other.target_database = own.target_database "
                  "AND other.id <> own.id)",
                  run_.TablesTable().Quoted(), checkpoint.id()),
      [&](const Row&) { is_unfinished = true; });
  return is_unfinished;
}

// What was created or written to well after the attempt's last sign of life is someone else's.
bool VerbatimTarget::HasChangedSince(const TableCheckpoint& checkpoint) {
  return connection_->Integer(fmt::format(
             "SELECT COUNT(*) FROM information_schema.TABLES t, {} own WHERE TABLE_SCHEMA = {} AND "
             "own.id = '{}' AND GREATEST(CREATE_TIME, IFNULL(UPDATE_TIME, CREATE_TIME)) > "
             "own.updated_at + INTERVAL 10 SECOND",
             run_.TablesTable().Quoted(), QuoteString(DatabaseOf(checkpoint)), checkpoint.id())) >
         0;
}

void VerbatimTarget::Touch(Connection& connection) const {
  for (const TableCheckpoint& checkpoint : checkpoints_) {
    connection.Execute("BEGIN");
    connection.Execute(fmt::format("UPDATE {} SET updated_at = NOW() WHERE id = '{}'",
                                   run_.TablesTable().Quoted(), checkpoint.id()));
    connection.Execute("COMMIT");
  }
}

void VerbatimTarget::RequireFree() {
  for (const TableCheckpoint& checkpoint : checkpoints_) {
    const bool is_unfinished = IsUnfinished(checkpoint) && !HasChangedSince(checkpoint);
    for (const SchemaObject& object : ObjectsIn(DatabaseOf(checkpoint))) {
      if (is_unfinished && reach_.Names(object.name.table)) continue;
      throw Error(Reason::kTableExists,
                  "{}. So the file can only run as written, in databases that are empty or absent, "
                  "and it names one that holds {}; empty that database, or run the file with the "
                  "mysql client",
                  why_, object.Display());
    }
  }
}

void VerbatimTarget::Begin() {
  RequireFree();
  Undo();
  for (const TableCheckpoint& checkpoint : checkpoints_) {
    const std::string& database = DatabaseOf(checkpoint);
    const bool is_absent = !Exists(database);
    ForgetOthers(database);
    checkpoint.Begin(*connection_, /*keeps_rows=*/false);
    checkpoint.BeginLoading(*connection_, {is_absent ? 1 : 0});
    const auto is_it = [&](const std::string& name) {
      return ignores_case_ ? EqualsIgnoringCase(name, database) : name == database;
    };
    if (is_absent && std::ranges::none_of(reach_.created_databases, is_it))
      connection_->Execute("CREATE DATABASE " + QuoteName(database));
  }
}

// The database is empty, so no checkpoint of a table in it is true any more.
void VerbatimTarget::ForgetOthers(const std::string& database) {
  const std::string stale = fmt::format("FROM {} WHERE target_database = {}",
                                        run_.TablesTable().Quoted(), QuoteString(database));
  connection_->Execute("BEGIN");
  connection_->Execute(
      fmt::format("DELETE FROM {} WHERE id IN (SELECT id {})", run_.FilesTable().Quoted(), stale));
  connection_->Execute("DELETE " + stale);
  connection_->Execute("COMMIT");
}

bool VerbatimTarget::Undo() {
  bool is_undone = true;
  for (const TableCheckpoint& checkpoint : checkpoints_) {
    const bool is_unfinished = IsUnfinished(checkpoint);
    const std::string& database = DatabaseOf(checkpoint);
    for (const SchemaObject& object : ObjectsIn(database)) {
      if (is_unfinished && reach_.Names(object.name.table))
        Drop(*connection_, link_.dialect(), object);
    }
    const bool is_empty = ObjectsIn(database).empty();
    is_undone = is_undone && is_empty;
    if (!is_empty || !is_unfinished) continue;
    const bool was_absent = checkpoint.ReadPosition(*connection_, kWasAbsentSlot) == 1;
    connection_->Execute(
        (was_absent ? "DROP DATABASE IF EXISTS " : "CREATE DATABASE IF NOT EXISTS ") +
        QuoteName(database));
    checkpoint.Remove(*connection_);
  }
  return is_undone;
}

void VerbatimTarget::Advance(TableStage stage) {
  std::vector<const TableCheckpoint*> all;
  all.reserve(checkpoints_.size());
  for (const TableCheckpoint& checkpoint : checkpoints_) all.push_back(&checkpoint);
  AdvanceStages(*connection_, all, stage);
}

std::vector<TableRecord> VerbatimTarget::Tables() {
  std::vector<TableRecord> tables;
  for (const TableCheckpoint& checkpoint : checkpoints_) {
    for (const SchemaObject& object : ObjectsIn(DatabaseOf(checkpoint))) {
      if (!object.kind) tables.push_back({.destination = object, .load_name = object.name});
    }
  }
  return tables;
}

}  // namespace headroom
