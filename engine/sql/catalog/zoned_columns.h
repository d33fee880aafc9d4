#pragma once

// A stored column that is generated from a TIMESTAMP has the value that the time zone of its row's
// writer gave. No INSERT can set it, so a restore generates it again, in UTC.

#include <string>
#include <vector>

#include "engine/sql/client/connection.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// Returns such columns that the connection would generate otherwise, as far as the table's first
// 100,000 rows show.
std::vector<std::string> FindZonedColumns(Connection& connection, const TableName& table);

}  // namespace headroom
