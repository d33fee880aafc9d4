#include "engine/import/table_steps.h"

#include <algorithm>
#include <utility>

#include "engine/import/deferred_indexes.h"
#include "engine/import/table_lock.h"
#include "engine/sql/catalog.h"
#include "engine/sql/table_parts.h"

namespace headroom {
namespace {

// MariaDB does not wait while another session drops or empties a table that a foreign key joins to
// this one, and calls that a timeout.
void Destroy(JobContext& context, Connection& connection, const std::string& statement) {
  for (int tries = 0;; ++tries) {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    try {
      connection.Execute(statement);
      return;
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kLockTimeout || std::chrono::steady_clock::now() > patience ||
          !context.BackOff(tries)) {
        throw;
      }
    }
  }
}

TableFacts Observe(JobContext& context, Connection& connection, TableImport& table) {
  const TableName& name = table.checkpoint.destination();
  const std::optional<Table> found =
      MayExist(connection, name) ? FindTable(connection, context.dialect(), name) : std::nullopt;
  TableFacts facts{.stage = table.checkpoint.ReadStage(connection),
                   .exists = found.has_value(),
                   .transactional = !found || found->transactional,
                   .data_only = table.data_only};
  // In this order: rows commit with their count, so a count seen first has its rows in the table.
  facts.counts_rows =
      facts.stage > TableStage::kCreating && table.checkpoint.CountsRows(connection);
  facts.empty = found && (facts.stage || facts.data_only) && IsEmpty(connection, name);
  table.stage = facts.stage.value_or(TableStage::kCreating);
  table.transactional = facts.transactional;
  return facts;
}

void Create(JobContext& context, ImportWorker& worker, const Renamer& renamer, TableImport& table) {
  Connection& connection = worker.connection();
  const DumpedTable& source = table.checkpoint.source();
  const std::string create = worker.ReadTableDefinition(source).create;
  connection.Execute(renamer.RewriteCreateTable(create, source.name));
  if (!context.traits().native_definitions && connection.WarningCount() > 0) {
    connection.Query("SHOW WARNINGS", [&](const Row& row) {
      context.tracker().Note(
          fmt::format("On creating a table, {} warned: {}", context.dialect().name(), row[2]));
    });
  }
  // The session's sql_mode lets the server substitute no other engine.
  table.transactional = SplitTable(Tokenize(create)).IsInnoDb() ||
                        FindTable(connection, context.dialect(), table.checkpoint.destination())
                            .value_or(Table{.transactional = false})
                            .transactional;
}

// A checkpoint can say kCreating long before its DDL, so someone else may have made the table.
bool CouldBeOurs(ImportWorker& worker, const TableImport& table) {
  const DumpedTable& source = table.checkpoint.source();
  const std::string found =
      worker.connection()
          .FirstRow("SHOW CREATE TABLE " + table.checkpoint.destination().Quoted())
          .at(1);
  return std::ranges::includes(
      SplitTable(Tokenize(found)).NamesOfItems(),
      SplitTable(Tokenize(worker.ReadTableDefinition(source).create)).NamesOfItems());
}

// A batch gives each value four more bytes, and none of the rows may be wide there.
bool IsSmall(const JobContext& context, const TableImport& table) {
  constexpr Bytes kMostOverhead = 32 * kKiB;
  const auto is_narrow = [](const DataFile& file) {
    return file.widest_row < kMinBuffer - kMostOverhead;
  };
  return table.Size().bytes < kMinBuffer &&
         std::ranges::all_of(table.checkpoint.source().files, is_narrow) &&
         !MayOutgrowAnalyze(context, table);
}

}  // namespace

bool MayOutgrowAnalyze(const JobContext& context, const TableImport& table) {
  const Dialect& dialect = context.dialect();
  return dialect.MayOutgrowAnalyze(table.Size(), dialect.AnalyzeMemory(context.plan()));
}

bool IsEmpty(Connection& connection, const TableName& table) {
  try {
    return connection.FirstRow(fmt::format("SELECT 1 FROM {} LIMIT 1", table.Quoted())).empty();
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    return false;  // The answer that leads to no table being loaded anew.
  }
}

void RefuseTables(TableAction action, const std::vector<std::string>& tables) try {
  if (action == TableAction::kRefuseMissing) {
    throw Error(Reason::kTableMissing,
                "an import of data alone creates no table, and the target lacks {}; import the "
                "schema first",
                ListSome(tables));
  }
  if (action == TableAction::kRefuseUntransactional) {
    throw Error(Reason::kTableExists,
                "cannot append to tables that have no transactions, since a retry could repeat "
                "rows: {}; convert "
                "them to InnoDB, or use Replace or Truncate",
                ListSome(tables));
  }
  throw Error(Reason::kTableExists,
              "the target already has {}; rename the import, or say what to do with ifExists "
              "(--if-exists): "
              "Replace, Truncate or Append",
              ListSome(tables));
} catch (Error& error) {
  error.Locate({tables.front()});
  throw;
}

void DropIfReplaced(JobContext& context, ImportWorker& worker, TableImport& table) {
  Connection& connection = worker.connection();
  const TableName& name = table.checkpoint.destination();
  WithTableLock(context, worker, table.checkpoint, [&] {
    if (DecideTable(Observe(context, connection, table), context.request().import.if_exists) !=
        TableAction::kReplace)
      return;
    table.checkpoint.Begin(connection, /*keeps_rows=*/false);
    Destroy(context, connection, "DROP TABLE " + name.Quoted());
  });
}

void SetUpTable(JobContext& context, ImportWorker& worker, const Renamer& renamer,
                TableImport& table) {
  Connection& connection = worker.connection();
  const TableCheckpoint& checkpoint = table.checkpoint;
  const TableName& name = checkpoint.destination();
  // The definition is held as a statement, as the dictionary's objects, and as the open table.
  const auto ticket =
      worker.session().Admit({context.NarrowCost().bytes + 3 * OpenCost(table.shape)});
  WithTableLock(context, worker, table.checkpoint, [&] {
    TableFacts facts = Observe(context, connection, table);
    if (facts.stage == TableStage::kCreating && facts.empty && !table.data_only &&
        !CouldBeOurs(worker, table))
      facts.stage.reset();
    const TableAction action = DecideTable(facts, context.request().import.if_exists);
    if (action == TableAction::kResume) return;
    if (action >= TableAction::kRefuseExisting) RefuseTables(action, {name.Display()});

    // The import that made the table stays done when its rows follow in another.
    const bool fills = action == TableAction::kAdopt && table.data_only;
    const bool is_begun = std::exchange(table.begun, false) && action == TableAction::kCreate &&
                          facts.stage == TableStage::kCreating &&
                          checkpoint.Rivals(connection).empty();
    if (!is_begun)
      checkpoint.Begin(connection, /*keeps_rows=*/action == TableAction::kAppend || fills);
    if (action == TableAction::kTruncate)
      Destroy(context, connection, "TRUNCATE TABLE " + name.Quoted());
    if (action == TableAction::kReplace)
      Destroy(context, connection, "DROP TABLE " + name.Quoted());
    if (action == TableAction::kReplace || action == TableAction::kCreate) {
      if (table.lacks_indexes) ForgetDeferred(connection, checkpoint.run(), name);
      table.lacks_indexes = false;
      Create(context, worker, renamer, table);
    }
    const bool at_once =
        action <= TableAction::kReplace && table.transactional && IsSmall(context, table);
    at_once ? worker.LoadAll(table) : checkpoint.BeginLoading(connection);
    table.loaded_at_once = at_once;
    table.stage = TableStage::kLoading;
  });
}

bool ClosesTables(const JobContext& context) {
  return context.plan().Sessions() == 1 && context.knows_server_limit() &&
         context.costs().table_caches;
}

// This changes nothing. A file of mysqldump's has it after each table's rows, and so leaves few
// open.
void CloseTable(const JobContext& context, Connection& connection, const TableName& table) {
  if (!ClosesTables(context)) return;
  try {
    connection.Execute(fmt::format("ALTER TABLE {} ENABLE KEYS", table.Quoted()));
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
  }
}

void RebaseIds(JobContext& context, ImportWorker& worker, const TableName& table) {
  try {
    context.dialect().RebaseIds(worker.connection(), table);
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    context.tracker().Note(
        "The account may not ALTER the tables, so another instance of the server "
        "may hand out an id that was imported; grant it ALTER.");
  }
}

void CheckRowCount(JobContext& context, ImportWorker& worker, const TableName& name,
                   int64_t expected, bool may_hold_more) {
  int64_t found = 0;
  try {
    const auto ticket = worker.session().Admit(context.NarrowCost());
    found = worker.connection().Integer("SELECT COUNT(*) FROM " + name.Quoted());
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    context.tracker().Note(
        "The account may not count the imported rows; grant it SELECT on the tables.");
    return;
  }
  may_hold_more = may_hold_more || context.request().import.if_exists == IfExists::kAppend;
  if (found == expected || (found > expected && may_hold_more)) return;
  throw Error(Reason::kRowsDiffer, "{} holds {} after the import, where the dump has {}; {}",
              name.Display(), Count(found, "row"), expected, kRowsDifferFix);
}

void LoadWholeTable(JobContext& context, ImportWorker& worker, TableImport& table) {
  Connection& connection = worker.connection();
  const TableCheckpoint& checkpoint = table.checkpoint;
  WithTableLock(context, worker, checkpoint, [&] {
    if (checkpoint.ReadStage(connection) == TableStage::kLoading) {
      checkpoint.BeginLoading(connection);
      if (!IsEmpty(connection, checkpoint.destination())) {
        connection.Execute("TRUNCATE TABLE " + checkpoint.destination().Quoted());
      }
    }
    for (size_t file = 0; file < checkpoint.source().files.size(); ++file)
      worker.LoadFile(table, file);
    AdvanceStages(connection, {&checkpoint}, TableStage::kAnalyzing);
  });
}

}  // namespace headroom
