#include "engine/sql/catalog/grants.h"

#include <re2/re2.h>

#include <sstream>

#include "engine/sql/syntax/quote.h"

namespace headroom {

Grants::Grants(Connection& connection) {
  connection.Query("SHOW GRANTS", [&](const Row& row) {
    std::string list;
    std::string database;
    if (!RE2::PartialMatch(std::string(row[0]), R"(^GRANT (.*?) ON (\*|`(?:[^`]|``)*`)\.\* TO )",
                           &list, &database))
      return;
    std::erase(database, '\\');
    std::istringstream privileges(list);
    for (std::string privilege; std::getline(privileges, privilege, ',');) {
      granted_.emplace(database == "*" ? "" : database, Trim(privilege));
    }
  });
}

bool Grants::Has(std::string_view privilege, const std::string& database) const {
  const auto has = [&](const std::string& scope) {
    return granted_.contains({scope, std::string(privilege)}) ||
           granted_.contains({scope, "ALL PRIVILEGES"});
  };
  return has("") || (!database.empty() && has(QuoteName(database)));
}

}  // namespace headroom
