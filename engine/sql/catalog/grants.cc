#include "engine/sql/catalog/grants.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "engine/sql/syntax/quote.h"

namespace headroom {
namespace {

std::string NameOrAll(std::string_view text) {
  if (text == "*") return "";
  return text.starts_with('`') ? TakeQuotedName(text) : std::string(text);
}

bool IsLike(const std::string& name, std::string_view pattern) {
  std::string glob;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '%' || pattern[at] == '_') {
      glob += pattern[at] == '%' ? '*' : '?';
      continue;
    }
    if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
    glob += {'\\', pattern[at]};
  }
  return fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
}

}  // namespace

Grants::Grants(Connection& connection) {
  // Older builds of TiDB quote no name.
  static const RE2 kGrant(
      R"(^(GRANT|REVOKE) (.*?) ON (`(?:[^`]|``)*`|[^ .`]+)\.(`(?:[^`]|``)*`|[^ .`]+) (?:TO|FROM) )");
  connection.Query("SHOW GRANTS", [&](const Row& row) {
    std::string verb;
    std::string list;
    std::string database;
    std::string table;
    if (!RE2::PartialMatch(std::string(row[0]), kGrant, &verb, &list, &database, &table)) return;
    std::istringstream privileges(list);
    for (std::string privilege; std::getline(privileges, privilege, ',');) {
      grants_.push_back(
          {std::string(Trim(privilege)), NameOrAll(database), NameOrAll(table), verb == "REVOKE"});
    }
  });
}

bool Grants::Has(std::string_view privilege, const std::string& database,
                 const std::string& table) const {
  bool global = false;
  bool revoked = false;
  for (const Grant& grant : grants_) {
    if (!EqualsIgnoringCase(grant.privilege, privilege) && grant.privilege != "ALL PRIVILEGES")
      continue;
    if (grant.database.empty()) {
      global = true;
    } else if (grant.revoked) {
      revoked = revoked || grant.database == database;
    } else if (!database.empty() &&
               (grant.table.empty() ? IsLike(database, grant.database)
                                    : EqualsIgnoringCase(grant.database, database) &&
                                          EqualsIgnoringCase(grant.table, table))) {
      return true;
    }
  }
  return global && !revoked;
}

}  // namespace headroom
