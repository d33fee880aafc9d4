#pragma once

// MySQL and MariaDB print a question mark for each character of an ENUM's or a SET's member that
// utf8mb3 lacks, such as an emoji. MariaDB does the same in a default.

#include <string>
#include <vector>

#include "engine/sql/dialect/dialect.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Fills in the table's exact literals from its doubtful columns. Returns those columns of which the
// account could not read every member.
std::vector<std::string> ReadExactLiterals(Connection& connection, const Traits& traits,
                                           Table& table);

// Returns what SHOW CREATE TABLE printed, with the literals in their places.
std::string WithExactLiterals(std::string create, const std::vector<ExactLiteral>& literals);

}  // namespace headroom
