#pragma once

// These functions read a server's keys and constraints.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/sql/client/connection.h"
#include "engine/sql/dialect/dialect.h"
#include "engine/sql/syntax/constraints.h"

namespace headroom {

// Compares the names of tables as one server does.
class NameCase {
 public:
  explicit NameCase(Connection& connection)
      : ignored_(connection.Integer("SELECT @@lower_case_table_names") != 0) {}

  // Returns the same for any two names that mean one table.
  TableName Fold(const TableName& name) const {
    return ignored_ ? TableName{ToLower(name.database), ToLower(name.table)} : name;
  }

 private:
  bool ignored_;
};

// Returns each table that is in one of the databases or refers to one, with its foreign keys. They
// have no actions. MariaDB opens all of the server's tables for this.
std::map<TableName, std::vector<ForeignKey>> ListForeignKeys(
    Connection& connection, const std::set<std::string>& databases);

// Returns the foreign keys of one table, whole.
std::vector<ForeignKey> ShowForeignKeys(Connection& connection, const TableName& table);

// Maps each name that no other table of the database may use, in lower case, to its table.
struct TakenNames {
  std::map<std::string, std::string> foreign_keys;
  std::map<std::string, std::string> checks;
};
TakenNames ListConstraintNames(Connection& connection, const Traits& traits,
                               const std::string& database);

struct ShownIndex {
  std::vector<std::string> columns;  // An expression is "".
  size_t whole_parts = 0;            // The leading parts that are in a B-tree, and are no prefix.
  bool unique = false;
  bool nullable = false;

  bool IsUniqueOnColumns() const { return unique && std::ranges::count(columns, "") == 0; }
  // Returns whether a foreign key on these columns needs no other index.
  bool CanServe(const std::vector<std::string>& foreign_key) const;
};

// Returns the table's indexes, the primary key first.
std::vector<ShownIndex> ShowIndexes(Connection& connection, const TableName& table);

// Returns the columns of each unique key that has no expression and takes no NULL.
std::vector<std::vector<std::string>> ListRowKeys(Connection& connection, const TableName& table);

// Returns the other tables from which a change could cascade to one of `tables`, which are sorted.
std::vector<TableName> ListAncestors(Connection& connection, const std::vector<TableName>& tables);

}  // namespace headroom
