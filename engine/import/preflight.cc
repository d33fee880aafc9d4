#include "engine/import/preflight.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/import/column_fit.h"
#include "engine/sql/table_parts.h"

namespace headroom {

// A BEFORE trigger can rewrite each row with no warning. Appending is what triggers are there for.
void CheckTriggers(JobContext& context, Connection& connection, const TableName& name) {
  const std::string timing =
      connection
          .FirstRow(fmt::format("SELECT MAX(ACTION_TIMING = 'BEFORE') FROM "
                                "information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} "
                                "AND EVENT_OBJECT_TABLE = {} AND EVENT_MANIPULATION = 'INSERT'",
                                QuoteString(name.database), QuoteString(name.table)))
          .at(0);
  if (timing.empty()) return;
  const ImportOptions& options = context.request().import;
  if (timing == "1" && options.verify == Verification::kCounts &&
      options.if_exists != IfExists::kAppend) {
    throw Error(Reason::kRowRejected,
                "nothing was changed, because a BEFORE INSERT trigger of {} could change the "
                "dump's rows; drop it or replace the "
                "table, or set verify (--verify) to Rows to find out, or to None to allow it",
                name.Display());
  }
  context.tracker().Note(fmt::format(
      "The triggers of {} run for each imported row, and may change it.", name.Display()));
}

void CheckExistingTable(Connection& connection, const std::string& create, const TableName& name) {
  const auto misfits =
      FindMisfits(create, connection.FirstRow("SHOW CREATE TABLE " + name.Quoted()).at(1));
  if (!misfits.empty()) {
    throw Error(Reason::kRowRejected,
                "{} cannot take the dump's rows unchanged: {}; alter the table, or replace it "
                "(ifExists: Replace)",
                name.Display(), ListSome(misfits));
  }
}

namespace {

// This finds what only creating does, such as a key that is too long, and leaves no trace. Any
// database will do; an account that may use none goes without the check.
void TryAsTemporary(Connection& connection, const std::vector<std::string>& databases,
                    const std::string& trial) {
  constexpr unsigned kNotOnTemporaryTables = 8006;
  for (const std::string& candidate : databases) {
    const std::string name = TableName{candidate, "_headroom_trial"}.Quoted();
    try {
      connection.Execute(fmt::format("CREATE TEMPORARY TABLE {} {}", name, trial));
      connection.Execute("DROP TEMPORARY TABLE " + name);
      return;
    } catch (const SqlError& error) {
      if (error.code() == kNotOnTemporaryTables) return;
      if (error.reason() != Reason::kAccessDenied && error.code() != kSqlUnknownDatabase) throw;
    }
  }
}

}  // namespace

// Preparing finds the types, collations and engines that it lacks.
std::string WhyNotCreated(JobContext& context, Connection& connection, const TableName& name,
                          const FittedDefinition& definition) {
  try {
    connection.Execute("PREPARE headroom_preflight FROM " + QuoteString(definition.create));
    if (!definition.trial.empty()) {
      TryAsTemporary(connection,
                     {name.database, context.request().import.checkpoint_schema, "mysql"},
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

Shortfall Preflight(JobContext& context, ImportWorker& worker, const Renamer& renamer,
                    TableImport& table) {
  const DumpedTable& source = table.checkpoint.source();
  for (const DataFile& file : source.files) {
    if (file.widest_row > context.plan().buffer_bytes) worker.WideCost(file);
  }
  if (table.action == TableAction::kReplace || table.action == TableAction::kTruncate)
    worker.VerifyFiles(source);

  const TableName& destination = table.checkpoint.destination();
  if (source.schema.name.empty()) return {};  // Rows that people wrote are what triggers are for.

  FittedDefinition definition = worker.ReadTableDefinition(source);
  if (context.costs().table_caches)
    table.shape = ShapeOf(SplitTable(Tokenize(definition.create)), source.DataBytes());
  if (table.action == TableAction::kReplace || table.action == TableAction::kCreate) {
    definition.create = renamer.RewriteCreateTable(definition.create, source.name);
    const std::string why = WhyNotCreated(context, worker.connection(), destination, definition);
    if (!why.empty()) return {true, {fmt::format("the table {}: {}", source.name.Display(), why)}};
    for (const std::string& change : definition.changes) {
      context.tracker().Note(fmt::format("On {}, {}.", context.dialect().name(), change));
    }
  } else {
    CheckExistingTable(worker.connection(), definition.create, destination);
    if (!source.files.empty()) CheckTriggers(context, worker.connection(), destination);
  }
  const std::optional<ForeignOrigin>& foreign = worker.manifest().foreign;
  if (foreign && foreign->time_zone.empty() && Contains(definition.create, "` timestamp")) {
    context.tracker().Note(fmt::format(
        "{} recorded no time zone, so TIMESTAMP values are taken to be in this server's.",
        foreign->tool));
  }
  table.dropped_columns = definition.dropped_columns;
  Shortfall shortfall;
  for (const std::string& loss : definition.losses) {
    shortfall.items.push_back(fmt::format("{} of {}", loss, source.name.Display()));
  }
  return shortfall;
}

void AcceptLosses(JobContext& context, std::vector<std::string> items) {
  if (items.empty()) return;
  std::ranges::sort(items);
  for (const std::string& item : items) spdlog::warn("The server cannot hold {}.", item);
  if (!context.request().import.skip_unsupported) {
    throw Error(
        Reason::kUnsupportedSchema,
        "nothing was changed, because the server cannot hold all of the dump; to go on without "
        "these, set skipUnsupported (--skip-unsupported): {}",
        ListSome(items, 20));
  }
  context.tracker().Note(
      fmt::format("Left out, because the server cannot hold them: {}.", ListSome(items, 10)));
}

}  // namespace headroom
