#pragma once

// What a server holds. Reading many tables costs a few queries for each database, not each table.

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

struct Catalog {
  std::vector<std::string> databases;
  std::vector<Table> tables;  // Sorted by name.
  std::vector<Object> objects;
  // Selected, but left out: restoring their rows would write to the tables that they stand for.
  std::vector<std::string> borrowers;
};

// The selected base tables, without their columns, and the selected objects. Throws
// kNoTablesMatched if there is nothing, or if a rule spells out a name that is not there.
Catalog ListTables(Connection& connection, const Dialect& dialect, const TableFilter& filter,
                   TableDetail detail = TableDetail::kSizes);

// The base tables of one database, sorted, without their columns.
std::vector<Table> ListTablesIn(Connection& connection, const std::string& database,
                                TableDetail detail = TableDetail::kSizes);

// Fills in the columns and the key of `tables`, which are sorted by name.
void DescribeTables(Connection& connection, const Dialect& dialect, std::span<Table> tables);

// Fills in the shapes of `tables`, which are sorted by name, on a server where shapes matter. It
// adds to what DescribeTables() has found, and without that keeps no column.
void ShapeTables(Connection& connection, const Dialect& dialect, std::span<Table> tables);

// One table without its columns, if it exists.
std::optional<Table> FindTable(Connection& connection, const Dialect& dialect,
                               const TableName& name);

// False if there is no table or view of that name. Much quicker than FindTable() then.
bool MayExist(Connection& connection, const TableName& name);

// As DescribeTable(), but only its name and columns are sure to be filled in.
Table DescribeColumns(Connection& connection, const Dialect& dialect, const TableName& name);

// One table with its columns, to load or to analyze. Throws kSourceChanged if it is gone.
Table DescribeTable(Connection& connection, const Dialect& dialect, const TableName& name);

// `tables` are of one database and sorted. The row starts with a database and a table name.
Table* FindListed(std::span<Table> tables, const Row& row);

std::vector<std::string> ListDatabases(Connection& connection);

// Returns the statement that SHOW CREATE TABLE prints.
std::string ShowCreateTable(Connection& connection, const TableName& name);

}  // namespace headroom
