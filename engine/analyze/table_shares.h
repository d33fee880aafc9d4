#pragma once

// Decides which shard analyzes which table. Sizes change as tables are analyzed, and tables come
// and go, so shards that start at different times would disagree if each went by size. The prepare
// step assigns the largest tables, and any other goes by a hash of its name. This code does no I/O.

#include <map>
#include <string>
#include <vector>

#include "engine/sql/catalog/table.h"

namespace headroom {

// Returns the assignment of the largest tables, as text that fits a termination message.
std::string AssignTables(const std::vector<Table>& tables, int shards);

class TableShares {
 public:
  // `deal` is the result of AssignTables(), and may be empty. Throws kInvalidSpec.
  TableShares(std::string_view deal, int shards);

  int ShardOf(const TableName& table) const;

 private:
  int shards_;
  std::map<uint32_t, int> assigned_;  // Maps the hash of a table's name to its shard.
};

}  // namespace headroom
