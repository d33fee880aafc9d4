#include "engine/import/preflight.h"

#include "engine/import/column_fit.h"

namespace headroom {
namespace {

void CheckExistingTable(JobContext& context, Connection& connection, const std::string& create,
                        const TableName& name) {
  const auto misfits =
      FindMisfits(create, connection.FirstRow("SHOW CREATE TABLE " + name.Quoted()).at(1));
  if (!misfits.empty()) {
    throw Error(Reason::kRowRejected,
                "{} cannot take the dump's rows unchanged: {}; alter the table, or replace it "
                "(ifExists: Replace)",
                name.Display(), ListSome(misfits));
  }
  if (connection.Integer(fmt::format(
          "SELECT COUNT(*) FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} "
          "AND EVENT_OBJECT_TABLE = {} AND EVENT_MANIPULATION = 'INSERT'",
          QuoteString(name.database), QuoteString(name.table))) > 0) {
    context.tracker().Note(fmt::format(
        "The triggers of {} run for each imported row, and may change it.", name.Display()));
  }
}

}  // namespace

void Preflight(JobContext& context, ImportWorker& worker, const Renamer& renamer,
               const TableImport& table) {
  const DumpedTable& source = table.checkpoint.source();
  for (const DataFile& file : source.files) {
    if (file.widest_row > context.plan().buffer_bytes) worker.WideCost(file);
  }
  if (table.action == TableAction::kReplace || table.action == TableAction::kTruncate)
    worker.VerifyFiles(source);

  const std::string create = worker.ReadCreateStatement(source.schema);
  if (table.action == TableAction::kReplace || table.action == TableAction::kCreate) {
    // Preparing finds the types, collations and engines that this server lacks, and creates
    // nothing.
    worker.connection().Execute("PREPARE headroom_preflight FROM " +
                                QuoteString(renamer.RewriteCreateTable(create, source.name)));
  } else {
    CheckExistingTable(context, worker.connection(), create, table.checkpoint.destination());
  }
}

}  // namespace headroom
