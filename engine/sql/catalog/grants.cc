#include "engine/sql/catalog/grants.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "engine/sql/server.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {
namespace {

std::string NameOrAll(std::string_view text) {
  if (text == "*") return "";
  return text.starts_with('`') ? TakeQuotedName(text) : std::string(text);
}

// Returns how much of a pattern comes before its first wildcard, or npos if it has none.
size_t Specificity(std::string_view pattern) {
  for (size_t at = 0; at < pattern.size(); at += pattern[at] == '\\' ? 2 : 1) {
    if (pattern[at] == '%' || pattern[at] == '_') return at;
  }
  return std::string_view::npos;
}

bool IsLike(const std::string& name, std::string_view pattern, bool ignores_case) {
  std::string glob;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '%' || pattern[at] == '_') {
      glob += pattern[at] == '%' ? '*' : '?';
      continue;
    }
    if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
    glob += {'\\', pattern[at]};
  }
  return fnmatch(glob.c_str(), name.c_str(), ignores_case ? FNM_CASEFOLD : 0) == 0;
}

}  // namespace

Grants::Grants(Connection& connection) {
  const Figures settings =
      Figures::OfVariables(connection, {"lower_case_table_names", "partial_revokes"});
  ignores_case_ = settings["lower_case_table_names"] != 0;
  has_patterns_ = settings["partial_revokes"] == 0;
  // Older builds of TiDB quote no name.
  static const RE2 kGrant(
      R"(^(GRANT|REVOKE) (.*?) ON (`(?:[^`]|``)*`|[^ .`]+)\.(`(?:[^`]|``)*`|[^ .`]+) (?:TO|FROM) (\S+))");
  static const RE2 kOnColumns(R"([\w ]+ \((?:`[^`]*`|[^`)])*\))");
  connection.Query("SHOW GRANTS", [&](const Row& row) {
    std::string verb;
    std::string list;
    Grant grant;
    if (!RE2::PartialMatch(std::string(row[0]), kGrant, &verb, &list, &grant.database, &grant.table,
                           &grant.grantee))
      return;
    grant.database = NameOrAll(grant.database);
    grant.table = NameOrAll(grant.table);
    grant.revoked = verb == "REVOKE";
    RE2::GlobalReplace(&list, kOnColumns, "");
    std::istringstream privileges(list);
    for (std::string privilege; std::getline(privileges, privilege, ',');)
      grant.privileges.insert(ToLower(Trim(privilege)));
    grants_.push_back(std::move(grant));
  });
}

bool Grants::Grant::Gives(std::string_view privilege) const {
  return privileges.contains(ToLower(privilege)) || privileges.contains("all privileges");
}

bool Grants::IsSame(std::string_view a, std::string_view b) const {
  return ignores_case_ ? EqualsIgnoringCase(a, b) : a == b;
}

// Of one grantee's patterns that match, the server uses only the most specific. Among equals it
// may use any.
bool Grants::HasOnDatabase(std::string_view privilege, const std::string& database) const {
  struct Match {
    size_t specificity = 0;
    bool gives = true;
  };
  std::map<std::string_view, Match> best;
  for (const Grant& grant : grants_) {
    if (grant.revoked || grant.database.empty() || !grant.table.empty() ||
        !(has_patterns_ ? IsLike(database, grant.database, ignores_case_)
                        : IsSame(database, grant.database)))
      continue;
    Match& match = best[grant.grantee];
    const size_t specificity = Specificity(grant.database);
    if (specificity > match.specificity) match = {specificity};
    if (specificity == match.specificity) match.gives = match.gives && grant.Gives(privilege);
  }
  return std::ranges::any_of(best, [](const auto& each) { return each.second.gives; });
}

bool Grants::Has(std::string_view privilege, const std::string& database,
                 const std::string& table) const {
  bool global = false;
  bool revoked = false;
  for (const Grant& grant : grants_) {
    if (!grant.Gives(privilege)) continue;
    if (grant.database.empty()) {
      global = true;
    } else if (IsSame(grant.database, database)) {
      revoked = revoked || grant.revoked;
      if (!grant.table.empty() && IsSame(grant.table, table)) return true;
    }
  }
  return (global && !revoked) || (!database.empty() && HasOnDatabase(privilege, database));
}

std::vector<std::string> Grants::RevokedDatabases() const {
  std::vector<std::string> databases;
  for (const Grant& grant : grants_) {
    if (grant.revoked) databases.push_back(grant.database);
  }
  return databases;
}

}  // namespace headroom
