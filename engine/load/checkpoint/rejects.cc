#include "engine/load/checkpoint/rejects.h"

#include "engine/base/row_values.h"
#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

std::string FromWhere(const TableCheckpoint& table) {
  return fmt::format("FROM {} WHERE id = '{}'", table.run().RejectsTable().Quoted(), table.id());
}

}  // namespace

bool HasRejectsTable(Connection& connection, const ImportRun& run) {
  bool found = false;
  try {
    QueryCheckpoints(
        connection, fmt::format("SELECT COUNT(*) FROM {} WHERE FALSE", run.RejectsTable().Quoted()),
        [&](const Row&) { found = true; });
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied) throw;
  }
  return found;
}

void CreateRejectsTable(Connection& connection, const Dialect& dialect, const ImportRun& run) {
  if (HasRejectsTable(connection, run)) return;
  ExecuteIn(connection, dialect, run.schema,
            fmt::format("CREATE TABLE IF NOT EXISTS {} (id CHAR(32) CHARACTER SET ascii COLLATE "
                        "ascii_bin NOT NULL, line BIGINT NOT NULL, target_database VARCHAR(64) NOT "
                        "NULL, target_table VARCHAR(64) NOT NULL, problem TEXT NOT NULL, cells "
                        "MEDIUMTEXT NOT NULL, PRIMARY KEY (id, line)) {}",
                        run.RejectsTable().Quoted(), CheckpointTableOptions()));
}

void AddReject(Connection& connection, const TableCheckpoint& table, const csv::BadRow& row) {
  connection.Execute(
      fmt::format("REPLACE INTO {} VALUES ('{}', {}, {}, {}, {}, {})",
                  table.run().RejectsTable().Quoted(), table.id(), row.line,
                  QuoteString(table.destination().database), QuoteString(table.destination().table),
                  QuoteString(ShowRowValues(row.problem.what())), QuoteString(row.cells)));
}

int64_t CountRejects(Connection& connection, const TableCheckpoint& table) {
  return connection.Integer("SELECT COUNT(*) " + FromWhere(table));
}

void RemoveRejects(Connection& connection, const TableCheckpoint& table) {
  connection.Execute("DELETE " + FromWhere(table));
}

std::string RejectsQuery(const TableCheckpoint& table) {
  return "SELECT line, problem, cells " + FromWhere(table);
}

}  // namespace headroom
