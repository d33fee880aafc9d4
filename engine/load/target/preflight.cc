#include "engine/load/target/preflight.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/load/plan/column_fit.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

void CheckExistingTable(Connection& connection, const std::string& create, const TableName& name) {
  const auto misfits = FindMisfits(create, ShowCreateTable(connection, name));
  if (!misfits.empty()) {
    throw Error(Reason::kRowRejected,
                "{} cannot take the dump's rows unchanged: {}; alter the table, or replace it "
                "(ifExists: Replace)",
                name.Display(), ListSome(misfits));
  }
}

// This finds what only creating does, such as a key that is too long, and leaves no trace. Any
// database will do; an account that may use none goes without the check.
void TryAsTemporary(Connection& connection, const std::vector<std::string>& databases,
                    const std::string& trial) {
  for (const std::string& candidate : databases) {
    const std::string name = TableName{candidate, "_headroom_trial"}.Quoted();
    try {
      connection.Execute(fmt::format("CREATE TEMPORARY TABLE {} {}", name, trial));
      connection.Execute("DROP TEMPORARY TABLE " + name);
      return;
    } catch (const SqlError& error) {
      if (error.code() == kSqlNotOnTemporaryTables) return;
      if (error.reason() != Reason::kAccessDenied && error.code() != kSqlUnknownDatabase) throw;
    }
  }
}

// Preparing finds the types, collations and engines that it lacks.
std::string WhyNotCreated(Attempt& attempt, Connection& connection, const TableName& name,
                          const FittedDefinition& definition) {
  try {
    connection.Execute("PREPARE headroom_preflight FROM " + QuoteString(definition.create));
    if (!definition.trial.empty()) {
      TryAsTemporary(connection,
                     {name.database, attempt.request().import.checkpoint_schema, "mysql"},
                     definition.trial);
    }
    return "";
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    // A default may call a sequence that is yet to be created.
    if (error.code() == kSqlNoSuchTable) return "";
    return Abbreviate(error.what(), 300);
  }
}

}  // namespace

// A BEFORE trigger can rewrite each row with no warning. Appending is what triggers are there for.
void CheckTriggers(Attempt& attempt, Connection& connection, const TableName& name) {
  const std::string timing =
      connection
          .FirstRow(fmt::format("SELECT MAX(ACTION_TIMING = 'BEFORE') FROM "
                                "information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} "
                                "AND EVENT_OBJECT_TABLE = {} AND EVENT_MANIPULATION = 'INSERT'",
                                QuoteString(name.database), QuoteString(name.table)))
          .at(0);
  if (timing.empty()) return;
  const ImportOptions& options = attempt.request().import;
  if (timing == "1" && options.verify == Verification::kCounts &&
      options.if_exists != IfExists::kAppend) {
    throw Error(Reason::kRowRejected,
                "nothing was changed, because a BEFORE INSERT trigger of {} could change the "
                "dump's rows; drop it or replace the "
                "table, or set verify (--verify) to Rows to find out, or to None to allow it",
                name.Display());
  }
  attempt.tracker().Note(fmt::format(
      "The triggers of {} run for each imported row, and may change it.", name.Display()));
}

DefinitionCheck CheckDefinition(Attempt& attempt, ServerLink& link, Connection& connection,
                                const FittedDefinition& definition, const TableName& source,
                                const TableName& name, DefinitionUse use) {
  if (use == DefinitionUse::kCompare) {
    CheckExistingTable(connection, definition.create, name);
  } else {
    const std::string why =
        use == DefinitionUse::kCreate ? WhyNotCreated(attempt, connection, name, definition) : "";
    if (!why.empty()) return {Omission{kOmittedTable, source.Display(), why}};
    for (const std::string& change : definition.changes)
      attempt.tracker().Note(fmt::format("On {}, {}.", link.dialect().name(), change));
  }
  DefinitionCheck check;
  for (const std::string& loss : definition.losses)
    check.parts.push_back({kOmittedPart, source.Display(), loss});
  return check;
}

std::vector<Omission> Preflight(Attempt& attempt, ServerLink& link, DumpLoader& loader,
                                const Renamer& renamer, TableImport& table) {
  const DumpedTable& source = table.source;
  for (const DataFile& file : source.files) {
    if (file.widest_row > link.plan().buffer_bytes) loader.WidestRowCost(file);
  }
  if (table.DestroysRows()) loader.VerifyFiles(source);

  if (source.schema.name.empty()) return {};  // Rows that people wrote are what triggers are for.

  FittedDefinition definition = loader.ReadTableDefinition(source);
  if (link.planner().costs().table_caches)
    table.shape = ShapeOf(SplitTable(Tokenize(definition.create)), source.DataBytes());
  const bool creates = table.CreatesTable();
  if (creates)
    definition.create = renamer.RewriteCreateTable(definition.create, source.name, table.load_name);
  const DefinitionCheck check =
      CheckDefinition(attempt, link, loader.connection(), definition, source.name, table.load_name,
                      creates ? DefinitionUse::kCreate : DefinitionUse::kCompare);
  if (check.whole) {
    table.Skip();
    return {*check.whole};
  }
  if (!creates && !source.files.empty())
    CheckTriggers(attempt, loader.connection(), table.load_name);
  const std::optional<ForeignOrigin>& foreign = loader.manifest().foreign;
  if (foreign && foreign->time_zone.empty() && Contains(definition.create, "` timestamp")) {
    attempt.tracker().Note(fmt::format(
        "{} recorded no time zone, so TIMESTAMP values are taken to be in this server's.",
        foreign->tool));
  }
  table.dropped_columns = definition.dropped_columns;
  return check.parts;
}

void AcceptLosses(Attempt& attempt, const std::vector<Omission>& losses) {
  if (losses.empty()) return;
  const std::vector<std::string> items = PhrasesFor(losses);
  for (const std::string& item : items) spdlog::warn("The server cannot hold {}.", item);
  if (!attempt.request().import.skip_unsupported) {
    throw Error(
        Reason::kUnsupportedSchema,
        "nothing was changed, because the server cannot hold all of the dump; to go on without "
        "these, set skipUnsupported (--skip-unsupported): {}",
        ListSome(items, 20));
  }
  for (const Omission& loss : losses) attempt.tracker().Omit(loss);
  attempt.tracker().Note(
      fmt::format("Left out, because the server cannot hold them: {}.", ListSome(items, 10)));
}

}  // namespace headroom
