#include "engine/sql/dialect/tidb/population.h"

#include <algorithm>
#include <functional>
#include <set>

#include "engine/sql/catalog/shown_columns.h"

namespace headroom::tidb {
namespace {

// The server fetches and prints each document to measure it, so large ones get a smaller sample.
Bytes AverageJsonBytes(Connection& connection, const TableName& table, const Column& column) {
  const auto average_of = [&](int documents) {
    return connection.Integer(
        fmt::format("SELECT CAST(AVG(LENGTH(j)) AS SIGNED) FROM (SELECT {0} j FROM {1} WHERE {0} "
                    "IS NOT NULL LIMIT {2}) t",
                    QuoteName(column.name), table.Quoted(), documents));
  };
  const Bytes first = average_of(2);
  return first > 16 * kKiB ? first : std::max(kKiB, average_of(16));
}

// Without the right to read the stored options, it assumes that there are some.
void ReadStoredOptions(Connection& connection, const TableName& name, Population& population) {
  try {
    connection.Query(
        fmt::format(
            "SELECT t.TABLE_ROWS, t.CREATE_OPTIONS LIKE '%partitioned%' OR o.sample_num > 0 "
            "OR o.sample_rate > 0, o.column_choice <> 'DEFAULT' FROM "
            "information_schema.TABLES t LEFT JOIN mysql.analyze_options o ON o.table_id = "
            "t.TIDB_TABLE_ID WHERE t.TABLE_SCHEMA = {} AND t.TABLE_NAME = {}",
            QuoteString(name.database), QuoteString(name.table)),
        [&](const Row& row) {
          if (row.Integer(1) == 0) population.stored_rows = row.Integer(0);
          population.has_column_choice = row.Integer(2) == 1;
        });
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kAccessDenied && error.code() != kSqlNoSuchTable) throw;
  }
}

// An expression is among them under a name that no column has.
std::set<std::string> ListIndexedColumns(Connection& connection, const TableName& table) {
  constexpr size_t kColumnName = 4;
  std::set<std::string> indexed;
  connection.Query("SHOW INDEX FROM " + table.Quoted(),
                   [&](const Row& row) { indexed.insert(ToLower(row[kColumnName])); });
  return indexed;
}

bool SkipsType(const Facts& facts, const std::string& type) {
  const auto skipped = facts.variables.find("tidb_analyze_skip_column_types");
  return skipped != facts.variables.end() &&
         Contains("," + skipped->second + ",", "," + type + ",");
}

}  // namespace

SampledColumns ListSampledColumns(Connection& connection, const Facts& facts,
                                  const TableName& table) {
  std::vector<ShownColumn> stored = ShowColumns(connection, table);
  std::erase_if(stored, std::mem_fn(&ShownColumn::generated));
  const auto is_large = [](const ShownColumn& shown) { return DescribeShown(shown).large; };
  std::set<std::string> indexed;
  if (std::ranges::any_of(stored, is_large)) indexed = ListIndexedColumns(connection, table);
  // To compute an index's values, the server may read any column.
  const bool computes = std::ranges::count_if(stored, [&](const ShownColumn& shown) {
                          return indexed.contains(ToLower(shown.name));
                        }) < std::ssize(indexed);
  SampledColumns sampled;
  for (const ShownColumn& shown : stored) {
    const bool is_needed = !is_large(shown) || computes || indexed.contains(ToLower(shown.name));
    if (is_needed) sampled.fewest.push_back(DescribeShown(shown));
    if (is_needed || !SkipsType(facts, shown.type)) sampled.usual.push_back(DescribeShown(shown));
  }
  return sampled;
}

Population CountPopulation(Connection& connection, const TableName& table,
                           const std::vector<Column>& columns, std::optional<TableSize> coming) {
  std::string sums = "COUNT(*)";
  Bytes unmeasured = 0;
  Bytes widest_row = 0;
  for (const Column& column : columns) {
    // DescribeShown() counts a byte for each character of most character sets.
    widest_row += Bytes{column.max_bytes} *
                  (column.kind == ValueKind::kText && column.charset != "utf8mb4" ? 4 : 1);
    if (column.kind == ValueKind::kJson) unmeasured += AverageJsonBytes(connection, table, column);
    if (column.kind == ValueKind::kText || column.kind == ValueKind::kBinary) {
      if (column.max_bytes <= 64) {
        unmeasured += column.max_bytes / (column.charset == "utf8mb4" ? 4 : 1);
      } else {
        sums += fmt::format(", SUM(LENGTH({}))", QuoteName(column.name));
      }
    }
  }
  Population population{.columns = std::ssize(columns), .size = coming.value_or(TableSize())};
  TableSize& size = population.size;
  // What is coming has the bytes of the other columns too.
  if (size.bytes / std::max<int64_t>(size.rows, 1) > widest_row)
    size.bytes = size.rows * widest_row;
  connection.Query(fmt::format("SELECT {} FROM {}", sums, table.Quoted()), [&](const Row& row) {
    size.rows += row.Integer(0);
    size.bytes += row.Integer(0) * unmeasured;
    for (size_t i = 1; i < row.size(); ++i) size.bytes += row.Integer(i);
  });
  // Old builds answer this query by listing every table, so it is asked only where it matters.
  if (size.rows > kLeastUsefulSample) ReadStoredOptions(connection, table, population);
  return population;
}

}  // namespace headroom::tidb
