#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/runtime/session.h"

namespace headroom {

struct AnalyzeTarget {
  TableName name;
  // Rows about to be loaded. The table is then analyzed only if it needs a bounded sample stored.
  std::optional<TableSize> coming;
  Bytes open_cost = 0;  // Where the table's shape is known.
};

// Analyzes `tables` in their order, each within the memory that the dialect offers, and returns a
// result for each. A table that runs out of memory is tried again with half. One that fails does
// not stop the others. `on_result` is called from the workers. The first of those goes on with
// `session`, if there is one, for which the server may have the tables open already.
std::vector<TableResult> AnalyzeTables(Attempt& attempt, ServerLink& link,
                                       const AnalyzeOptions& options,
                                       const std::vector<AnalyzeTarget>& tables,
                                       const std::function<void(const TableResult&)>& on_result,
                                       std::unique_ptr<Session> session = nullptr);

// "2 tables got no statistics: ...", or empty if none failed.
std::string DescribeFailures(const std::vector<TableResult>& results);

}  // namespace headroom
