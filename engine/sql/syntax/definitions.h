#pragma once

// These functions read what the loader needs from definitions that came without a manifest. They do
// no I/O.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/sql/syntax/tokens.h"

namespace headroom {

// Returns the columns of a CREATE TABLE, in order.
std::vector<std::string> ColumnsIn(const Tokens& create);
// Returns those that an INSERT without a list of columns fills.
std::vector<std::string> VisibleColumnsIn(const Tokens& create);

// Returns the value of DumpedTable::charsets for rows that were read under SET NAMES `names`. Under
// `binary`, each column's text is in its own character set.
std::map<std::string, std::string> CharsetsIn(const Tokens& create, const std::string& names);

// Returns the name by which every server knows a collation's character set, or that set itself.
std::string CharsetOfCollation(const std::string& collation);

struct WrittenMembers {
  std::string table;  // Its name is as written.
  // Each ENUM's and SET's members that are not ASCII, by the column. All are as written.
  std::map<std::string, std::vector<std::string>> by_column;
};

// Returns the members in a CREATE or ALTER TABLE. Any other statement has none.
WrittenMembers MembersIn(const Tokens& ddl);

// Returns the value in a call of SETVAL, with ", 0" after it if that is yet to be used.
std::string LastValueIn(const Tokens& setval);
// Returns the value that follows `last_value` in a sequence as servers print it, if that comes
// before its START, as it does after a cycle or a RESTART.
std::optional<int64_t> NextValueBeforeStart(const Tokens& create, const std::string& last_value);

}  // namespace headroom
