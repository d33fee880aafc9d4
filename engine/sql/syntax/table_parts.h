#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/sizing/table_costs.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// A CREATE TABLE, cut at its outer parentheses and at the commas between them.
struct TableParts {
  Tokens head;
  std::vector<Tokens> items;  // Each ends with an empty token, which holds the space after it.
  Tokens tail;                // The tokens from the closing parenthesis on.

  // Returns the names of its columns and of its named indexes, in lower case.
  std::set<std::string> NamesOfItems() const;
  bool IsInnoDb() const { return tail.size() > 3 && tail[1].Is("ENGINE") && tail[3].Is("InnoDB"); }
};

TableParts SplitTable(Tokens tokens);
// Returns the table's parts without its keys and constraints.
TableParts ColumnsAndOptions(const Tokens& create);

// Returns the table's shape once `data_bytes` of rows have been loaded into it. It has no trigger
// yet.
TableShape ShapeOf(const TableParts& table, Bytes data_bytes);

}  // namespace headroom
