#include "engine/sql/dialect/tidb/tables.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/shown_columns.h"

namespace headroom::tidb {
namespace {

// TiDB has no limit on the sum of a row's VARCHARs, so they too can make it wide.
void MarkLongStrings(Table& table) {
  Bytes small_columns = 0;
  for (const Column& column : table.columns) small_columns += column.large ? 0 : column.max_bytes;
  if (small_columns <= kMinBuffer) return;
  for (Column& column : table.columns)
    column.large = column.large || (column.orderable && column.max_bytes > 256);
}

}  // namespace

// Rows are stored in the order of the clustered key, or else of a hidden id. That id can repeat
// across partitions after an exchange, so each partition is read by itself.
void ChooseKeys(Connection& connection, std::span<Table> tables, const std::string& condition) {
  connection.Query(
      "SELECT TABLE_SCHEMA, TABLE_NAME, TIDB_PK_TYPE, CRC32(CONCAT(TIDB_TABLE_ID, CREATE_TIME)), "
      "CREATE_OPTIONS LIKE '%partitioned%' FROM information_schema.TABLES WHERE " +
          condition,
      [&](const Row& row) {
        Table* table = FindListed(tables, row);
        if (table == nullptr) return;
        table->incarnation = row.Integer(3);
        table->partitioned = row.Integer(4) == 1;
        MarkLongStrings(*table);
        if (row[2] != "NONCLUSTERED") return;
        table->key = {DescribeColumn("_tidb_rowid", "bigint", 0, "")};
        table->key_index.clear();
      });
  if (std::ranges::none_of(tables, &Table::partitioned)) return;
  connection.Query(
      "SELECT TABLE_SCHEMA, TABLE_NAME, PARTITION_NAME FROM information_schema.PARTITIONS WHERE "
      "PARTITION_NAME IS NOT NULL AND " +
          condition,
      [&](const Row& row) {
        if (Table* table = FindListed(tables, row)) table->partitions.emplace_back(row[2]);
      });
}

std::vector<std::string> ListPolicies(Connection& connection,
                                      const std::vector<std::string>& databases) {
  std::set<std::string> policies;
  try {
    connection.Query("SELECT POLICY_NAME FROM information_schema.PLACEMENT_POLICIES",
                     [&](const Row& row) { policies.emplace(row[0]); });
  } catch (const SqlError& error) {
    if (error.code() != kSqlNoSuchTable) throw;
  }
  if (policies.empty() || databases.empty()) return {policies.begin(), policies.end()};

  policies.clear();
  for (const char* source : {"SCHEMA_NAME FROM information_schema.SCHEMATA",
                             "TABLE_SCHEMA FROM information_schema.TABLES",
                             "TABLE_SCHEMA FROM information_schema.PARTITIONS"}) {
    connection.Query(
        fmt::format("SELECT TIDB_PLACEMENT_POLICY_NAME, {} WHERE TIDB_PLACEMENT_POLICY_NAME <> ''",
                    source),
        [&](const Row& row) {
          if (std::ranges::count(databases, row[1]) > 0) policies.emplace(row[0]);
        });
  }
  return {policies.begin(), policies.end()};
}

// The figure is one above the end of the last cached range, whichever way the sequence runs.
std::string ReadLastValue(Connection& connection, const TableName& sequence) {
  std::string last;
  connection.Query(
      fmt::format("SHOW TABLE {} NEXT_ROW_ID", sequence.Quoted()), [&](const Row& row) {
        if (row[4] == "SEQUENCE")
          last = std::to_string(static_cast<int64_t>(std::stoull(std::string(row[3])) - 1));
      });
  int64_t start = 0;
  int64_t increment = 0;
  RE2::PartialMatch(connection.FirstRow("SHOW CREATE SEQUENCE " + sequence.Quoted()).at(1),
                    R"(` start with (-?\d+) minvalue \S+ maxvalue \S+ increment by (-?\d+))",
                    &start, &increment);
  const std::string unused = std::to_string(increment < 0 ? start + 1 : start - 1);
  return last == unused ? "" : last;
}

// SETVAL never moves a sequence back. Until TiDB has drawn from one, it takes it to stand at 0. It
// takes no third argument, but goes on with the next value of the series.
void AdvanceSequence(Connection& connection, const TableName& sequence,
                     const std::string& last_value) {
  const size_t comma = last_value.find(',');
  const int64_t value = ParseInteger(last_value.substr(0, comma)).value_or(0);
  const std::string set =
      fmt::format("SETVAL({}, {})", sequence.Quoted(),
                  comma != std::string::npos && value > INT64_MIN ? value - 1 : value);
  if (connection.Integer(fmt::format("SELECT {} IS NULL", set)) == 0) return;
  connection.Execute(fmt::format("DO NEXTVAL({})", sequence.Quoted()));
  connection.Execute("DO " + set);
}

// Running jobs are listed first, before a history that can be long. A CREATE has no name yet.
bool HasUnfinishedDdl(Connection& connection, const TableName& table) {
  return connection.Integer(fmt::format(
             "SELECT COUNT(*) FROM (SELECT DB_NAME, TABLE_NAME, STATE FROM "
             "information_schema.DDL_JOBS LIMIT 256) j WHERE STATE NOT IN ('synced', 'cancelled', "
             "'rollback done') AND LOWER(DB_NAME) = LOWER({}) AND LOWER(TABLE_NAME) IN ('', "
             "LOWER({}))",
             QuoteString(table.database), QuoteString(table.table))) > 0;
}

// Each instance caches a range of ids. A base of 0 moves to the first free id, and clears them all.
void RebaseIds(Connection& connection, const TableName& table) {
  std::set<std::string> bases;
  bool has_ids = false;
  connection.Query(fmt::format("SHOW TABLE {} NEXT_ROW_ID", table.Quoted()), [&](const Row& row) {
    has_ids = true;
    if (row[4] == "AUTO_RANDOM") bases.insert("AUTO_RANDOM_BASE");
  });
  if (has_ids && std::ranges::any_of(ShowColumns(connection, table), &ShownColumn::auto_increment))
    bases.insert("AUTO_INCREMENT");
  for (const std::string& base : bases) {
    connection.Execute(fmt::format("ALTER TABLE {} {} = 0", table.Quoted(), base));
  }
}

std::map<std::string, double> ReadStaleness(Connection& connection, const std::string& database) {
  std::map<std::string, double> staleness;
  connection.Query(
      "SELECT p.TABLE_NAME, SUM(m.modify_count), SUM(m.count) FROM information_schema.PARTITIONS p "
      "JOIN information_schema.TABLES t USING (TABLE_SCHEMA, TABLE_NAME) LEFT JOIN "
      "mysql.stats_meta "
      "m ON m.table_id = IFNULL(p.TIDB_PARTITION_ID, t.TIDB_TABLE_ID) LEFT JOIN (SELECT DISTINCT "
      "table_id FROM mysql.stats_histograms WHERE stats_ver > 0) h ON h.table_id = m.table_id "
      "WHERE p.TABLE_SCHEMA = " +
          QuoteString(database) + " GROUP BY p.TABLE_NAME HAVING COUNT(h.table_id) = COUNT(*)",
      [&](const Row& row) {
        staleness[std::string(row[0])] = static_cast<double>(row.Integer(1)) /
                                         static_cast<double>(std::max<int64_t>(row.Integer(2), 1));
      });
  return staleness;
}

}  // namespace headroom::tidb
