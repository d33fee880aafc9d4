#include "engine/load/csv/csv_trial.h"

#include <limits>

#include "engine/base/clock.h"
#include "engine/load/csv/sift.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/exact_literals.h"
#include "engine/sql/catalog/keys.h"

namespace headroom {
namespace {

constexpr const char* kLineColumn = "_headroom_line";

std::optional<TableName> CreateTrial(const Attempt& attempt, ServerLink& link,
                                     Connection& connection, const TableImport& import) {
  const TableName& table = import.load_name;
  Table described = DescribeColumns(connection, link.dialect(), table);
  if (!described.doubtful_columns.empty()) ReadExactLiterals(connection, link.traits(), described);
  const std::string create = ShowCreateTable(connection, table);
  std::string items = AsTemporary(WithExactLiterals(create, described.exact_literals));
  if (items.empty()) return std::nullopt;
  // The ids that the server gives are to be those that the table would.
  if (const std::string next = NextIdOf(create); !next.empty() && !import.DestroysRows())
    items += " AUTO_INCREMENT=" + next;
  for (const std::string& database : {table.database, attempt.request().import.checkpoint_schema}) {
    const TableName trial{database, kTrialTable};
    try {
      connection.Execute(fmt::format("CREATE TEMPORARY TABLE {} ({} BIGINT, {}", trial.Quoted(),
                                     kLineColumn, items.substr(1)));
      return trial;
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kAccessDenied && error.reason() != Reason::kSqlFailed) throw;
    }
  }
  return std::nullopt;
}

// Returns a query of the lines whose rows have the key of one in the table, or "" if none can.
std::string CollisionsQuery(Connection& connection, const TableName& trial,
                            const TableName& table) {
  std::vector<std::string> collisions;
  for (const ShownIndex& index : ShowIndexes(connection, table)) {
    if (!index.IsUniqueOnColumns()) continue;
    const std::vector<std::string>& key = index.columns;
    std::vector<std::string> equalities;
    equalities.reserve(key.size());
    for (const std::string& name : key)
      equalities.push_back(fmt::format("t.{0} = f.{0}", QuoteName(name)));
    collisions.push_back(fmt::format("EXISTS (SELECT 1 FROM {} t WHERE {})", table.Quoted(),
                                     fmt::join(equalities, " AND ")));
  }
  // The sum keeps the server from copying the table's keys to join them.
  return collisions.empty() ? ""
                            : fmt::format("SELECT {} FROM {} f WHERE {} > 0", kLineColumn,
                                          trial.Quoted(), fmt::join(collisions, " + "));
}

// The server's messages name the temporary table.
csv::BadRow ForTable(const csv::BadRow& row, const TableName& trial, const TableName& table) {
  std::string message = row.problem.what();
  for (const auto& [from, to] :
       {std::pair(trial.Display(), table.Display()), std::pair(trial.table, table.table)}) {
    for (size_t at = 0; (at = message.find(from, at)) != std::string::npos; at += to.size())
      message.replace(at, from.size(), to);
  }
  return {row.line, Error(row.problem.reason(), "{}", message)};
}

}  // namespace

bool TryCsv(Attempt& attempt, ServerLink& link, DumpLoader& loader, const TableImport& table,
            csv::BadRows& bad_rows) {
  Connection& connection = loader.connection();
  const std::optional<TableName> trial = CreateTrial(attempt, link, connection, table);
  if (!trial) return false;
  const DataFile& data = table.source.files.front();
  const auto source = loader.OpenDataFile(table.source, data);
  LoadTarget target = loader.TargetFor(table, source->columns());
  target.table = *trial;
  target.line_column = kLineColumn;
  RowSender sender = loader.MakeSender(target, data.stored.name);
  Sifter sifter;
  RowBatch& batch = loader.batch();
  for (loader.Skip(*source, table.counted_rows.front());; batch.Clear()) {
    ThrowIfStopped(attempt.stop());
    source->Fill(batch, std::numeric_limits<int64_t>::max());
    if (batch.rows() == 0 && !batch.open()) break;
    if (batch.rows() > 0) {
      const auto ticket = loader.session().Admit(loader.BatchCost(table, batch, target));
      connection.Execute("BEGIN");
      sifter.Sift(connection, sender, sender.WholeRows(batch), [&](const csv::BadRow& row) {
        bad_rows.Add(ForTable(row, *trial, table.load_name));
      });
      connection.Execute("COMMIT");
    }
    for (; batch.open(); source->Fill(batch, 1)) batch.ClearOpenRow();
  }

  const std::string collisions = table.DestroysRows() || target.HandlesDuplicates()
                                     ? ""
                                     : CollisionsQuery(connection, *trial, table.load_name);
  if (!collisions.empty()) {
    const auto ticket = loader.session().Admit(link.planner().NarrowCost());
    connection.Query(collisions, [&](const Row& row) {
      bad_rows.Add(
          {row.Integer(0), Error(Reason::kRowRejected,
                                 "{}, line {}: {} has a row with the same key already; ifDuplicate "
                                 "(--if-duplicate) can skip or update such rows",
                                 data.stored.name, row[0], table.destination.Display())});
    });
  }
  connection.Execute("DROP TEMPORARY TABLE " + trial->Quoted());
  return true;
}

}  // namespace headroom
