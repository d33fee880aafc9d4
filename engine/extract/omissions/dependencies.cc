#include "engine/extract/omissions/dependencies.h"

#include <algorithm>

#include "engine/base/text.h"

namespace headroom {

// The server qualifies each table, and quotes the names of stored functions alone.
ViewNeeds NeedsOfView(const Tokens& create, const std::string& database) {
  ViewNeeds needs;
  auto at = static_cast<size_t>(
      std::ranges::find_if(create, [](const Token& token) { return token.Is("AS"); }) -
      create.begin());
  for (; at < create.size(); ++at) {
    if (create[at].kind != Token::Kind::kQuotedName) continue;
    const std::vector<std::string> path = PathAt(create, at);
    at += 2 * path.size() - 2;
    const bool is_call = create[at + 1].Is("(");
    if (path.size() > 1) (is_call ? needs.functions : needs.tables).insert({path[0], path[1]});
    if (path.size() == 1 && is_call) needs.functions.insert({database, path[0]});
  }
  return needs;
}

// A database may be called new or old too, so a name in a table's place or a call does not count.
std::set<std::string> ColumnsOfTrigger(const Tokens& create) {
  std::set<std::string> columns;
  for (size_t at = 1; at + 3 < create.size(); ++at) {
    if (create[at].IsOneOf({"NEW", "OLD"}) && PathAt(create, at).size() == 2 &&
        !create[at + 3].Is("(") &&
        !create[at - 1].IsOneOf(
            {".", "@", "FROM", "JOIN", "INTO", "UPDATE", "CALL", "TRIGGER", "ON"}))
      columns.insert(ToLower(create[at + 2].Name()));
  }
  return columns;
}

}  // namespace headroom
