#pragma once

// These checks take an import as a whole, whatever its input is. They read only the catalog.

#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/load/plan/table_record.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// `records` are the tables and other objects that the import acts on. It throws unless their names
// and their constraints' names are free, and the account may do all that comes after the first
// drop. It returns what only the target has and would be dropped, with `also_dropped`, and throws
// kTableExists for that unless the request allows it.
std::vector<TableResult> Rehearse(Attempt& attempt, ServerLink& link,
                                  std::span<const TableRecord* const> records,
                                  std::vector<TableResult> also_dropped = {});

// Throws kUnsupportedSchema if the server lacks the collation of this CREATE DATABASE.
void RequireCollation(Connection& connection, const std::string& database, std::string_view create);

}  // namespace headroom
