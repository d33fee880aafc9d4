#pragma once

// Before a file runs as written, its words are searched for all that it could touch. The search
// errs on the safe side: an alias that has a database's name counts as that database. It does no
// I/O.

#include <set>
#include <string>
#include <string_view>
#include <unordered_set>

namespace headroom {

// Holds what some statements could touch.
struct FileReach {
  // The databases that they use, create, alter or drop.
  std::set<std::string> databases;
  std::set<std::string> created_databases;
  // Those of the server's databases that they qualify a name with, in lower case.
  std::set<std::string> qualifiers;
  // The hashes of their names, outside of rows. Whatever they create has one.
  std::unordered_set<size_t> names;
  // The first thing that reaches past databases, as a phrase such as "GRANT", or "".
  std::string beyond;
  bool runs_strings = false;  // They use PREPARE or EXECUTE IMMEDIATE.

  bool Names(std::string_view name) const;
  void Add(FileReach&& more);
};

// Adds the reach of `sql` to `code`, and to `strings` what its strings would reach if they were
// run. `known` holds the server's databases in lower case. Returns the number of tokens.
size_t AddReach(std::string_view sql, std::string_view sql_mode, const std::set<std::string>& known,
                FileReach& code, FileReach& strings);

}  // namespace headroom
