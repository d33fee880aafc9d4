#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/sql/syntax/constraints.h"

namespace headroom {

struct ColumnDemands {
  std::string type;  // It is such as "varchar". MariaDB's JSON is "json" too.
  // The numbers in the type's parentheses, or 0.
  uint32_t length = 0;
  uint32_t scale = 0;
  bool is_unsigned = false;
  bool nullable = true;
  std::vector<std::string> members;
  std::string srid = "0";
};

// Holds what a CREATE TABLE asks of its values. Columns go by their names in lower case.
struct TableDemands {
  // Something that the server computes from some columns, and that may refuse a row.
  struct Condition {
    std::string what;  // It is such as "a CHECK".
    std::set<std::string> columns;
    bool refuses_values = true;
    bool refuses_null = false;
  };
  // It maps each column to how much of it counts, or to 0 for all.
  using UniqueKey = std::map<std::string, uint32_t>;

  std::map<std::string, ColumnDemands> columns;
  std::vector<UniqueKey> unique_keys;  // Those that follow from another are left out.
  std::vector<Condition> conditions;
  std::map<std::string, std::set<std::string>>
      generated;  // Each has the stored columns that it reads.
  std::vector<ForeignKey> foreign_keys;
};

// Reads a definition as SHOW CREATE TABLE prints it.
TableDemands ReadTableDemands(const std::string& create_table, const std::string& database);

}  // namespace headroom
