#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/runtime/session.h"

namespace headroom {

struct AnalyzeTarget {
  TableName name;
  // The size of the rows that are about to be loaded. If it is set, the table is analyzed only if
  // it needs a bounded sample stored.
  std::optional<TableSize> coming;
  Bytes open_cost = 0;  // The server's memory for opening the table, if its shape is known.
};

// Analyzes `tables` in their order, each within the memory that the dialect offers, and returns a
// result for each. A table that runs out of memory is tried again with half. One that fails does
// not stop the others. `on_result` is called from the workers. The first worker goes on with
// `session`, if there is one, for which the server may have the tables open already.
std::vector<TableResult> AnalyzeTables(Attempt& attempt, ServerLink& link,
                                       const AnalyzeOptions& options,
                                       const std::vector<AnalyzeTarget>& tables,
                                       const std::function<void(const TableResult&)>& on_result,
                                       std::unique_ptr<Session> session = nullptr);

// Returns a message such as "2 tables got no statistics: ...", or "" if none failed.
std::string DescribeFailures(const std::vector<TableResult>& results);

}  // namespace headroom
