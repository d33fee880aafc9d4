#pragma once

// Decides how large a sample TiDB's ANALYZE may take. This code does no I/O.
//
// No quota bounds ANALYZE. Its default rate is 110,000 over a stored row count, which is 0 just
// after a load, so a fresh table is sampled whole. A number of rows depends on no count, stays
// right as the table grows, and is stored on the table, where it also bounds auto-analyze.

#include "engine/sql/dialect/tidb/facts.h"

namespace headroom::tidb {

inline constexpr int64_t kLeastUsefulSample = 2'000;

// A table as it is, or will be once it is loaded.
struct Population {
  int64_t columns = 0;
  TableSize size;  // The size as counted. The bytes are those of the string values.
  // The row count that the server would divide by. It is set only where it is sure to use its
  // default rate on one table.
  std::optional<int64_t> stored_rows;
  bool has_column_choice = false;         // Its owner has stored which columns to analyze.
  std::vector<std::string> only_columns;  // If there are any, the server must skip the others.
};

// Returns what one sampled row takes on the server.
Bytes SampleRowCost(int64_t columns, TableSize size);

AnalyzeSteps PlanSample(const Facts& facts, const TableName& table, const Population& population,
                        const AnalyzeRequest& request);

}  // namespace headroom::tidb
