#pragma once

// What the loader needs to know of definitions that came without a manifest. Pure.

#include <map>
#include <string>
#include <vector>

#include "engine/sql/syntax/tokens.h"

namespace headroom {

// The columns of a CREATE TABLE, in order.
std::vector<std::string> ColumnsIn(const Tokens& create);

// As DumpedTable::charsets, for rows that were read under SET NAMES `names`. Under `binary`, each
// column's text is in its own character set.
std::map<std::string, std::string> CharsetsIn(const Tokens& create, const std::string& names);

// The value in a call of SETVAL, with ", 0" after it if that is yet to be used.
std::string LastValueIn(const Tokens& setval);

}  // namespace headroom
