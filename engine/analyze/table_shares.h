#pragma once

// Which shard analyzes which table. Sizes change as tables are analyzed, and tables come and go, so
// shards that start apart cannot each deal by them. The prepare step deals the largest, and any
// other goes by a hash of its name. Pure.

#include <map>
#include <string>
#include <vector>

#include "engine/sql/catalog/table.h"

namespace headroom {

// As text that fits a termination message.
std::string AssignTables(const std::vector<Table>& tables, int shards);

class TableShares {
 public:
  // `deal` may be empty. Throws kInvalidSpec.
  TableShares(std::string_view deal, int shards);

  int ShardOf(const TableName& table) const;

 private:
  int shards_;
  std::map<uint32_t, int> assigned_;  // By the hash of the name.
};

}  // namespace headroom
