#pragma once

// These functions find where a chunk should end without reading its rows. They bisect the key's
// first column, and ask the optimizer how many rows lie before each guess. Any key is a right end,
// so a poor estimate costs only balance.

#include <optional>
#include <string>

#include "engine/extract/chunks/queries.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// Returns a value of the column about half way from `low` to `high`, all as the server sends them.
// Returns nothing if it knows of none between them. For text, that is a guess at the collation.
std::optional<std::string> Midpoint(const Column& column, const std::string& low,
                                    const std::string& high);

// Returns the highest value of the key's first column, or nothing if the table cannot be cut by
// estimates. Call it once for a table, since the server steps over every row that is newer than the
// snapshot.
std::optional<std::string> ReadHighest(Connection& connection, const Table& table);

// Returns a key that about `count` of the rows lead up to, or an empty one if they are all of them.
// Returns nothing where it cannot tell, or they seem to be fewer.
std::optional<Key> EstimateEnd(Connection& connection, const Selection& rows, int64_t count,
                               const std::string& highest);

}  // namespace headroom
