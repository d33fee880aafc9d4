#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/client/connection.h"

namespace headroom {

// The account's privileges and those of its active roles, as SHOW GRANTS prints them. It reads no
// grant on a column or a routine.
class Grants {
 public:
  explicit Grants(Connection& connection);

  // Returns whether the account has the privilege on that table, or on the whole of `database` if
  // no table is given, or on every database if none is given.
  bool Has(std::string_view privilege, const std::string& database = "",
           const std::string& table = "") const;

 private:
  struct Grant {
    std::string privilege;
    std::string database;  // It is empty for all. Without a table it is a pattern, as for LIKE.
    std::string table;
    bool revoked = false;  // It takes a global privilege back for one database.
  };

  std::vector<Grant> grants_;
};

}  // namespace headroom
