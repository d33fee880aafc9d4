#pragma once

#include <set>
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

  // Returns the databases for which a global privilege is taken back.
  std::vector<std::string> RevokedDatabases() const;

 private:
  struct Grant {
    std::set<std::string> privileges;
    std::string database;  // It is empty for all. Without a table it may be a pattern, as for LIKE.
    std::string table;
    std::string grantee;
    bool revoked = false;  // It takes a global privilege back for one database.

    bool Gives(std::string_view privilege) const;
  };

  bool IsSame(std::string_view a, std::string_view b) const;
  bool HasOnDatabase(std::string_view privilege, const std::string& database) const;

  std::vector<Grant> grants_;
  bool ignores_case_ = false;
  bool has_patterns_ = true;
};

}  // namespace headroom
