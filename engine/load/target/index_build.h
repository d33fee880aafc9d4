#pragma once

// These functions add indexes to a table that has its rows, whichever kind of input asks for that.

#include <vector>

#include "engine/load/plan/index_choice.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Prices the building of indexes on one table by sorting.
class IndexBuilds {
 public:
  // `table` must outlive it.
  IndexBuilds(ServerLink& link, Connection& connection, const Table& table, TableSize size);

  // These three are about one statement that builds those indexes.
  Cost CostOf(const std::vector<Index>& indexes) const;
  // Returns about how much of that is buffers, which the server's allocator keeps for the session.
  Bytes RetainedBy(const std::vector<Index>& indexes) const;
  bool Fit(const std::vector<Index>& indexes) const;

 private:
  const Planner& planner_;
  IndexSorting sorting_;
  const Table& table_;
  TableSize size_;
};

// Returns whether AddIndexes() can do without sorting for these.
bool CanAddRowByRow(const ServerLink& link, const std::vector<Index>& indexes);

// Adds the indexes in one statement, by sorting if `sorts` is set. If it is not, or if the server's
// temporary folder turns out too small, it copies the table row by row into one that has them in
// place, where it can.
void AddIndexes(Attempt& attempt, ServerLink& link, Connection& connection, const TableName& table,
                const std::vector<Index>& indexes, bool sorts);

}  // namespace headroom
