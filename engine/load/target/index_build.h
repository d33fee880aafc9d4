#pragma once

// These functions add indexes to a table that has its rows, whichever kind of input asks for that.

#include <functional>
#include <vector>

#include "engine/load/plan/index_choice.h"
#include "engine/runtime/session.h"

namespace headroom {

// Prices the building of indexes on one table by sorting.
class IndexBuilds {
 public:
  // `table` must outlive it.
  IndexBuilds(ServerLink& link, Connection& connection, const Table& table, TableSize size);

  // The rest are about one statement that builds those indexes.
  Cost CostOf(const std::vector<Index>& indexes) const;
  // Returns about how much of that is buffers, which the server's allocator keeps for the session.
  Bytes RetainedBy(const std::vector<Index>& indexes) const;
  bool Fit(const std::vector<Index>& indexes) const { return Needed(indexes) <= planner_.room(); }
  // Admits `build`, which sends the statement, and gives it the sort buffer that suits it.
  void Run(Session& session, const std::vector<Index>& indexes,
           const std::function<void()>& build) const;

 private:
  Bytes Needed(const std::vector<Index>& indexes) const;
  // Returns what a larger sort buffer would add, or 0 if the statement is to have none.
  Bytes Enlargement(const std::vector<Index>& indexes) const;

  const Planner& planner_;
  IndexSorting sorting_;
  bool may_set_buffer_;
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
