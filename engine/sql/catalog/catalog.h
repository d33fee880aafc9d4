#pragma once

// These functions read which databases, tables and objects a server holds. Reading many tables
// costs a few queries for each database, not each table.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/sql/catalog/objects.h"
#include "engine/sql/catalog/table.h"
#include "engine/sql/catalog/table_filter.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

// With kNames, a listing leaves out each table's estimated size and whether it is partitioned. To
// tell those, MariaDB opens every table and keeps it open.
enum class TableDetail { kNames, kSizes };

// The engines of tables whose rows are those of other tables, perhaps on another server.
inline constexpr std::array<std::string_view, 7> kProxyEngines = {
    "MERGE", "MRG_MYISAM", "FEDERATED", "SPIDER", "CONNECT", "SPHINX", "OQGRAPH"};

struct Catalog {
  std::vector<std::string> databases;
  std::vector<Table> tables;  // Sorted by name.
  std::vector<Object> objects;
  // Tables that are selected but left out, because restoring their rows would write to the tables
  // that they stand for.
  std::vector<TableName> proxy_tables;
};

// Returns the selected base tables, without their columns, and the selected objects. Throws
// kNoTablesMatched if there is nothing, or if a rule spells out a name that is not there.
Catalog ListTables(Connection& connection, const Dialect& dialect, const TableFilter& filter,
                   TableDetail detail = TableDetail::kSizes);

// Returns the base tables of one database, sorted, without their columns.
std::vector<Table> ListTablesIn(Connection& connection, const std::string& database,
                                TableDetail detail = TableDetail::kSizes);

// Fills in the columns and the key of `tables`, which are sorted by name. Throws kSourceChanged if
// the catalog no longer has one.
void DescribeTables(Connection& connection, const Dialect& dialect, std::span<Table> tables);

// Fills in the shapes of `tables`, which are sorted by name, on a server where shapes matter. It
// adds to what DescribeTables() has found, and without that keeps no column.
void ShapeTables(Connection& connection, const Dialect& dialect, std::span<Table> tables);

// Returns one table without its columns, if it exists.
std::optional<Table> FindTable(Connection& connection, const Dialect& dialect,
                               const TableName& name);

// Returns false if there is no table or view of that name. In that case it is much quicker than
// FindTable().
bool MayExist(Connection& connection, const TableName& name);

// Does what DescribeTable() does, but only the name and the columns are sure to be filled in.
Table DescribeColumns(Connection& connection, const Dialect& dialect, const TableName& name);

// Returns one table with its columns, to load or to analyze. Throws kSourceChanged if it is gone.
Table DescribeTable(Connection& connection, const Dialect& dialect, const TableName& name);

// Returns the table whose database and name are the first two fields of `row`, or null. `tables`
// must be of one database and sorted.
Table* FindListed(std::span<Table> tables, const Row& row);

std::vector<std::string> ListDatabases(Connection& connection);

// Returns the statement that SHOW CREATE TABLE prints.
std::string ShowCreateTable(Connection& connection, const TableName& name);

}  // namespace headroom
