#pragma once

#include <string>
#include <vector>

#include "engine/sql/catalog/table.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/quote.h"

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

// Returns as much as its type tells. The size of a large value is not among that.
Column DescribeShown(const ShownColumn& shown);

}  // namespace headroom
