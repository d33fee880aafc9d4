#include "engine/load/checkpoint/replica_checkpoints.h"

#include "engine/sql/dialect/in_database.h"

namespace headroom {
namespace {

constexpr size_t kStatementBytes = 256 * kKiB;

// The locks keep out other imports' changes to this range until it is written again. By their
// comment, an archive of the binary log knows that no restore needs the statements.
void Rewrite(Connection& connection, const TableName& table, const std::string& range) {
  connection.Execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  connection.Execute("BEGIN");
  std::vector<std::string> inserts;
  connection.Query(fmt::format("SELECT * FROM {} WHERE {} FOR UPDATE", table.Quoted(), range),
                   [&](const Row& row) {
                     std::vector<std::string> values(row.size());
                     for (size_t i = 0; i < row.size(); ++i) values[i] = QuoteString(row[i]);
                     const bool begins = inserts.empty() || inserts.back().size() > kStatementBytes;
                     if (begins)
                       inserts.push_back(fmt::format("INSERT /* {} */ INTO {} VALUES ",
                                                     kCheckpointComment, table.Quoted()));
                     inserts.back() +=
                         fmt::format("{}({})", begins ? "" : ",", fmt::join(values, ","));
                   });
  connection.Execute(
      fmt::format("DELETE /* {} */ FROM {} WHERE {}", kCheckpointComment, table.Quoted(), range));
  for (const std::string& insert : inserts) connection.Execute(insert);
  connection.Execute("COMMIT");
}

}  // namespace

void RepublishCheckpoints(Attempt& attempt, ServerLink& link, const ImportRun& run) {
  const Topology& topology = link.traits().topology;
  if (!topology.logs || topology.galera || topology.group_replication) return;
  Connection& connection = link.control();
  const std::string format = connection.FirstRow("SELECT @@binlog_format").at(0);
  if (!TrySet(connection, "binlog_format = 'STATEMENT'")) return;
  {
    const InDatabase in_schema(connection, link.dialect(), run.schema);
    for (const TableName& table : {run.TablesTable(), run.FilesTable()}) {
      // An id is a hash, so its first digit cuts the table into even parts that fit in memory.
      for (const char digit : std::string_view("0123456789abcdef")) {
        for (int tries = 0;; ++tries) {
          try {
            Rewrite(connection, table, fmt::format("id LIKE '{}%'", digit));
            break;
          } catch (const SqlError& error) {
            if (!error.is_transient() || !attempt.BackOff(tries)) throw;
            connection.Execute("ROLLBACK");
          }
        }
      }
    }
  }
  connection.Execute("SET SESSION binlog_format = " + QuoteString(format));
}

}  // namespace headroom
