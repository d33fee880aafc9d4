#include "engine/import/table_steps.h"

#include "engine/sql/catalog.h"

namespace headroom {
namespace {

// After an error the lock goes with the session, which ImportWorker closes.
void WithTableLock(JobContext& context, Connection& connection, const TableName& table,
                   const std::function<void()>& step) {
  const std::string name = "headroom:" + Checksum::Of(ToLower(table.Quoted()));
  if (connection.Integer(fmt::format("SELECT GET_LOCK('{}', 0)", name)) != 1) {
    const auto waiting = context.tracker().WaitForLock();
    if (connection.Integer(fmt::format("SELECT GET_LOCK('{}', 600)", name)) != 1) {
      throw Error(Reason::kLockTimeout,
                  "another import has been changing {} for ten minutes; let it end",
                  table.Display());
    }
  }
  step();
  connection.Execute(fmt::format("DO RELEASE_LOCK('{}')", name));
}

TableAction Decide(JobContext& context, Connection& connection, TableImport& table) {
  const TableName& name = table.checkpoint.destination();
  const std::optional<Table> found = FindTable(connection, name);
  TableFacts facts{.stage = table.checkpoint.ReadStage(connection),
                   .exists = found.has_value(),
                   .transactional = !found || found->transactional};
  // In this order: rows commit with their count, so a count seen first has its rows in the table.
  facts.counts_rows = facts.stage && table.checkpoint.CountsRows(connection);
  facts.empty = found && facts.stage && IsEmpty(connection, name);
  table.stage = facts.stage.value_or(TableStage::kCreating);
  table.transactional = facts.transactional;
  return DecideTable(facts, context.request().import.if_exists);
}

}  // namespace

bool IsEmpty(Connection& connection, const TableName& table) {
  try {
    return connection.FirstRow(fmt::format("SELECT 1 FROM {} LIMIT 1", table.Quoted())).empty();
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
    return false;  // The answer that leads to no table being loaded anew.
  }
}

void RefuseTables(TableAction action, const std::vector<std::string>& tables) {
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
}

void DropIfReplaced(JobContext& context, ImportWorker& worker, TableImport& table) {
  Connection& connection = worker.connection();
  const TableName& name = table.checkpoint.destination();
  WithTableLock(context, connection, name, [&] {
    if (Decide(context, connection, table) != TableAction::kReplace) return;
    table.checkpoint.Begin(connection, /*keeps_rows=*/false);
    connection.Execute("DROP TABLE " + name.Quoted());
  });
}

void SetUpTable(JobContext& context, ImportWorker& worker, const Renamer& renamer,
                TableImport& table) {
  Connection& connection = worker.connection();
  const TableCheckpoint& checkpoint = table.checkpoint;
  const TableName& name = checkpoint.destination();
  const auto ticket = worker.session().Admit(context.NarrowCost());
  WithTableLock(context, connection, name, [&] {
    const TableAction action = Decide(context, connection, table);
    if (action == TableAction::kResume) return;
    if (action >= TableAction::kRefuseExisting) RefuseTables(action, {name.Display()});

    checkpoint.Begin(connection, /*keeps_rows=*/action == TableAction::kAppend);
    if (action == TableAction::kTruncate) connection.Execute("TRUNCATE TABLE " + name.Quoted());
    if (action == TableAction::kReplace) connection.Execute("DROP TABLE " + name.Quoted());
    if (action == TableAction::kReplace || action == TableAction::kCreate) {
      const DumpedTable& source = checkpoint.source();
      connection.Execute(
          renamer.RewriteCreateTable(worker.ReadCreateStatement(source.schema), source.name));
      const std::optional<Table> created = FindTable(connection, name);
      table.transactional = created && created->transactional;
    }
    checkpoint.BeginLoading(connection);
    table.stage = TableStage::kLoading;
  });
}

void LoadWholeTable(JobContext& context, ImportWorker& worker, TableImport& table) {
  Connection& connection = worker.connection();
  const TableCheckpoint& checkpoint = table.checkpoint;
  WithTableLock(context, connection, checkpoint.destination(), [&] {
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
