#pragma once

// An import may pass over any statement, and would lose another that is hidden in it. These find
// such a one by its words alone. A false alarm only makes the file run as written.

#include "engine/source/sqlfile/statement.h"

namespace headroom {

// Returns whether a statement can begin so.
bool OpensStatement(const Token& token);

// Returns whether a second statement follows the first, after a semicolon that is not the delimiter
// or after nothing at all.
bool RunsOn(const Statement& statement);

}  // namespace headroom
