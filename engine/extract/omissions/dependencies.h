#pragma once

// A server keeps a view or a trigger whose table or column is gone, but would not create it again.
// These functions read what a definition needs, as the server has printed it. They do no I/O.

#include <set>
#include <string>

#include "engine/sql/syntax/quote.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Each set may also have names that stand for something else, such as an alias and its column.
struct ViewNeeds {
  std::set<TableName> tables;
  std::set<TableName> functions;
};
ViewNeeds NeedsOfView(const Tokens& create, const std::string& database);

// Returns the columns that a trigger names through NEW and OLD, in lower case.
std::set<std::string> ColumnsOfTrigger(const Tokens& create);

}  // namespace headroom
