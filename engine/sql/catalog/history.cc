#include "engine/sql/catalog/history.h"

#include "engine/sql/client/variables.h"

namespace headroom {

bool CanInsertHistory(Connection& connection) {
  return ReadVariable(connection, "system_versioning_insert_history").has_value();
}

std::string ReadEndOfTime(Connection& connection) {
  const bool ends_early = connection.Integer("SELECT FROM_UNIXTIME(2147483648) IS NULL") == 1;
  return ends_early ? "2038-01-19 03:14:07.999999" : "2106-02-07 06:28:15.999999";
}

bool IncludeHistory(Connection& connection, Table& table) {
  std::string start = "row_start";
  std::string end = "row_end";
  bool are_times = true;
  connection.Query(
      fmt::format("SELECT COLUMN_NAME, GENERATION_EXPRESSION, DATA_TYPE FROM "
                  "information_schema.COLUMNS WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} AND "
                  "GENERATION_EXPRESSION IN ('ROW START', 'ROW END')",
                  QuoteString(table.name.database), QuoteString(table.name.table)),
      [&](const Row& row) {
        (row[1] == "ROW START" ? start : end) = row[0];
        are_times = are_times && row[2] == "timestamp";
      });
  if (!are_times) return false;
  for (const std::string& name : {start, end})
    table.columns.push_back(DescribeColumn(name, "timestamp", 0, ""));
  table.with_history = true;
  // A key is unique only among the current rows.
  table.key.clear();
  table.key_index.clear();
  return true;
}

}  // namespace headroom
