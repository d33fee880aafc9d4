#include "engine/load/checks/definition_trial.h"

#include <mutex>

#include "engine/load/objects/object_ddl.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

// TiDB takes each table's id from one counter, and sessions that collide on it sleep.
void CreateTemporary(Connection& connection, const Dialect& dialect, const std::string& table) {
  static std::mutex counter;
  std::unique_lock turn(counter, std::defer_lock);
  if (dialect.traits().has_instances) turn.lock();
  connection.Execute("CREATE TEMPORARY TABLE " + table);
}

// Any database will do. Returns false if the account may use none.
bool TryAsTemporary(Connection& connection, const Dialect& dialect,
                    const std::vector<std::string>& databases, const std::string& trial) {
  constexpr unsigned kNotInThisEngine = 1478;
  for (const std::string& candidate : databases) {
    const std::string name = TableName{candidate, kTrialTable}.Quoted();
    try {
      CreateTemporary(connection, dialect, fmt::format("{} {}", name, trial));
      connection.Execute("DROP TEMPORARY TABLE " + name);
      return true;
    } catch (const SqlError& error) {
      if (error.code() == kSqlNotOnTemporaryTables || error.code() == kNotInThisEngine) return true;
      if (error.reason() != Reason::kAccessDenied && error.code() != kSqlUnknownDatabase) throw;
    }
  }
  return false;
}

// An account that may replace the table can make one beside it, under a name that dumps pass over.
void TryBeside(Connection& connection, const Dialect& dialect, const TableName& name,
               const std::string& trial) {
  if (!MayExist(connection, name)) return;
  const std::string beside = ShadowOf({name.database, "trial of " + name.table}).Quoted();
  const InDatabase in_database(connection, dialect, name.database);
  try {
    connection.Execute(fmt::format("CREATE TABLE IF NOT EXISTS {} {}", beside, trial));
    connection.Execute("DROP TABLE IF EXISTS " + beside);
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
  }
}

// The server knows each engine's other names.
bool HasEngine(Connection& connection, const std::string& engine) {
  const std::string before = connection.FirstRow("SELECT @@default_storage_engine").at(0);
  const bool has = TryValue(connection, "default_storage_engine", engine);
  TryValue(connection, "default_storage_engine", before);
  return has;
}

}  // namespace

std::string WhyNotReplicated(const Topology& topology, std::string_view create) {
  if (!topology.needs_innodb.empty()) {
    const std::string engine = EngineOf(create);
    if (!engine.empty() && !EqualsIgnoringCase(engine, "InnoDB"))
      return fmt::format("{} does not replicate {} tables", topology.needs_innodb, engine);
  }
  if (!topology.needs_primary_key.empty() && !DefinesKey(create, topology.unique_key_suffices))
    return fmt::format("it has no primary key, which {} demands", topology.needs_primary_key);
  return "";
}

std::string WhyNotCreated(const ImportOptions& options, const Dialect& dialect,
                          Connection& connection, const TableName& name,
                          const FittedDefinition& definition) {
  const bool replaces = options.if_exists == IfExists::kReplace;
  // MariaDB looks for the engine only when it creates the table.
  const std::string engine = EngineOf(definition.create);
  if (dialect.traits().stored_programs && !engine.empty() &&
      !EqualsIgnoringCase(engine, "InnoDB") && !HasEngine(connection, engine))
    return "the server lacks the storage engine " + Abbreviate(engine, 64);
  try {
    connection.Execute("PREPARE headroom_preflight FROM " + QuoteString(definition.create));
    connection.Execute("DEALLOCATE PREPARE headroom_preflight");
    const std::string trial = definition.trial.empty() && (replaces || options.dry_run)
                                  ? AsTemporary(definition.create)
                                  : definition.trial;
    if (!trial.empty() &&
        !TryAsTemporary(connection, dialect, {name.database, options.checkpoint_schema, "mysql"},
                        trial) &&
        replaces && !options.dry_run)
      TryBeside(connection, dialect, name, trial);
    return "";
  } catch (const SqlError& error) {
    // A default may call a sequence that is yet to be created.
    constexpr unsigned kNoDatabaseSelected = 1046;
    if (error.code() == kSqlNoSuchTable || error.code() == kNoDatabaseSelected) return "";
    if (!error.is_about_definition()) throw;
    constexpr unsigned kUnknownCollation = 1273;
    return Abbreviate(error.what(), 300) +
           (error.code() == kUnknownCollation
                ? ", which collations (--collation OLD=NEW) can replace"
                : "");
  }
}

}  // namespace headroom
