#include "engine/sql/dialect.h"

#include <algorithm>
#include <cstdlib>

namespace headroom {

// The share by which the row count has drifted; a table that was only updated comes after those.
std::map<std::string, double> Dialect::ReadStaleness(Connection& connection,
                                                     const std::string& database) const {
  struct Statistics {
    int64_t rows = 0;
    int64_t time = 0;
  };
  std::map<std::string, Statistics, std::less<>> stored;
  connection.Query(
      "SELECT table_name, n_rows, UNIX_TIMESTAMP(last_update) FROM mysql.innodb_table_stats WHERE "
      "database_name = " +
          QuoteString(database),
      [&](const Row& row) {
        // A partition is listed as `table#p#partition`.
        Statistics& table = stored[std::string(row[0].substr(0, ToLower(row[0]).find("#p#")))];
        table = {table.rows + row.Integer(1), std::max(table.time, row.Integer(2))};
      });

  std::map<std::string, double> staleness;
  connection.Query(
      "SELECT TABLE_NAME, TABLE_ROWS, UNIX_TIMESTAMP(UPDATE_TIME) FROM information_schema.TABLES "
      "WHERE TABLE_SCHEMA = " +
          QuoteString(database),
      [&](const Row& row) {
        const auto found = stored.find(row[0]);
        if (found == stored.end()) return;
        const auto [rows, time] = found->second;
        const double drift = static_cast<double>(std::abs(row.Integer(1) - rows)) /
                             static_cast<double>(std::max<int64_t>(rows, 1));
        staleness[found->first] = std::max(drift, row.Integer(2) > time ? 1e-9 : 0.0);
      });
  return staleness;
}

std::unique_ptr<Dialect> DialectFor(std::string_view version) {
  const std::string lower = ToLower(version);
  if (Contains(lower, "tidb")) {
    throw Error(Reason::kUnsupportedServer,
                "the server is TiDB ({}), and this release has dialects only for MySQL and MariaDB",
                version);
  }
  return Contains(lower, "mariadb") ? MakeMariadbDialect() : MakeMysqlDialect();
}

std::vector<std::string> HistogramColumns(const Table& table) {
  std::vector<std::string> names;
  for (const Column& column : table.columns) {
    if (!column.large && !column.unique) names.push_back(column.name);
  }
  return names;
}

}  // namespace headroom
