#pragma once

// These functions name the tables and constraints that an import makes up. Each name fits the 64
// characters that servers allow, and is the same in every attempt.

#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/syntax/quote.h"

namespace headroom {

// Returns `name` and `suffix`. If that is longer than `most` bytes, a hash stands for part of it.
std::string Suffixed(const std::string& name, std::string_view suffix, size_t most = 64);

// Returns the table that a swap loads in place of `table`.
TableName ShadowOf(const TableName& table);

// Returns the name of a constraint or a trigger while it is on the shadow of `table`. `live` are
// the names of that kind on the live table, where an unfinished swap may have left temporary ones.
std::string TemporaryName(const std::string& table, const std::string& name,
                          const std::vector<std::string>& live);
// Returns whether `found` is a temporary name for `name`.
bool IsTemporaryName(std::string_view found, const std::string& table, const std::string& name);

// Returns whether the server would have given a constraint of `table` that name. RENAME TABLE
// changes such a name along with the table's.
bool IsGeneratedName(std::string_view name, const std::string& table);

// Returns the name that a constraint or a trigger of `table` has on its copy `copy`.
std::string NameOnCopy(const std::string& name, const std::string& table, const std::string& copy);

}  // namespace headroom
