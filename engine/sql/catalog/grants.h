#pragma once

#include <set>
#include <string>
#include <string_view>

#include "engine/sql/client/connection.h"

namespace headroom {

// The account's privileges as SHOW GRANTS prints them. It reads no grant on a single table or on a
// pattern of names, so it may miss some.
class Grants {
 public:
  explicit Grants(Connection& connection);

  // Returns whether the account has the privilege on the whole of `database`, or on every database
  // if none is given.
  bool Has(std::string_view privilege, const std::string& database = "") const;

 private:
  std::set<std::pair<std::string, std::string>> granted_;  // A database, or "", and a privilege.
};

}  // namespace headroom
