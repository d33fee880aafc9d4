#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/load/script/script_target.h"

namespace headroom {

// Follows what an SQL file says about its databases, in one pass, and creates them. Names are the
// file's, unless they are called destinations.
class ScriptDatabases {
 public:
  ScriptDatabases(Attempt& attempt, Outline& outline, ScriptTarget& target)
      : attempt_(attempt), outline_(outline), target_(target) {}

  // Takes in a CREATE, ALTER or DROP DATABASE, which an earlier attempt has run if `is_done`.
  // Returns the ALTER DATABASE that the destination is then to get, or "".
  std::string Follow(const Statement& statement, bool is_done);

  // Returns whether it has created the destination. An account that may not can use one that is
  // there.
  bool Need(const std::string& source, const std::string& destination);

 private:
  Attempt& attempt_;
  Outline& outline_;
  ScriptTarget& target_;
  std::map<std::string, std::string> options_;  // Those of each CREATE DATABASE.
  std::set<std::string> dropped_;               // The file has not created these again yet.
  std::set<std::string> existing_;              // Destinations that are known to exist.
};

}  // namespace headroom
