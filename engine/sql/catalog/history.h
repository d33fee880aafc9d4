#pragma once

// A system-versioned table of MariaDB keeps its earlier rows, each with the period in which it was
// current.

#include <string>

#include "engine/sql/catalog/table.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// It follows a table's name in a query that is to see the earlier rows too.
inline constexpr std::string_view kWithHistory = " FOR SYSTEM_TIME ALL";
// Under this setting, a row may be inserted with its period.
inline constexpr const char* kInsertsHistory = "system_versioning_insert_history = 1";

// Returns whether the server is one that can insert rows with their periods.
bool CanInsertHistory(Connection& connection);

// Returns the time in UTC at which the period of a current row ends on this server.
std::string ReadEndOfTime(Connection& connection);

// Makes the described table stand for all its rows, each with its period. Returns false, and leaves
// it as it is, if its periods are not times.
bool IncludeHistory(Connection& connection, Table& table);

}  // namespace headroom
