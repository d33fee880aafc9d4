#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/sql/catalog/table.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/quote.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Describes a column as SHOW FULL COLUMNS does.
struct ShownColumn {
  std::string name;
  std::string type;  // It is as declared, such as "decimal(6,2) unsigned".
  std::string collation;
  bool nullable = false;
  bool in_primary_key = false;
  bool has_default = false;
  bool auto_increment = false;
  bool generated = false;
  bool invisible = false;
};

// Returns all of the table's columns in their order. It reads no other table's, on any server.
std::vector<ShownColumn> ShowColumns(Connection& connection, const TableName& table);

// Returns the names, the types' first words and AUTO_INCREMENT of the columns that a CREATE TABLE
// gives, which spares the server a catalog query. Returns nothing if there is more to know of any,
// such as a generated one, or if the server may add one.
std::optional<std::vector<ShownColumn>> PlainColumnsIn(const Tokens& create);

// Returns as much as its type tells. The size of a large value is not among that.
Column DescribeShown(const ShownColumn& shown);
void AddShown(Table& table, const ShownColumn& shown);

}  // namespace headroom
