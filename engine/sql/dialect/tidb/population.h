#pragma once

// These functions measure the rows that TiDB's ANALYZE would draw its sample from.

#include <vector>

#include "engine/sql/dialect/tidb/sample.h"

namespace headroom::tidb {

struct SampledColumns {
  std::vector<Column> usual;  // The server samples these unless it is given a list.
  // The same without the TEXT, BLOB and JSON columns that no index needs.
  std::vector<Column> fewest;
};

SampledColumns ListSampledColumns(Connection& connection, const Facts& facts,
                                  const TableName& table);

// Counts the table's rows and the bytes of `columns` in one pass, of which the store returns only
// the sums. `coming` is as in AnalyzeRequest.
Population CountPopulation(Connection& connection, const TableName& table,
                           const std::vector<Column>& columns, std::optional<TableSize> coming);

}  // namespace headroom::tidb
