#include "engine/load/objects/nested_views.h"

#include <algorithm>

namespace headroom {
namespace {

// Renaming has put some whole names into one token.
bool Mentions(const ObjectStatement& outer, const TableName& name) {
  const std::string quoted = QuoteName(name.table);
  for (size_t at = 1; at < outer.tokens.size(); ++at) {
    if (outer.tokens[at].text.ends_with(quoted) && !outer.tokens[at - 1].Is("AS")) return true;
  }
  return false;
}

}  // namespace

std::vector<const ObjectStatement*> ViewsUnder(const ObjectStatement& outer,
                                               const std::vector<ObjectStatement>& views) {
  std::vector<const ObjectStatement*> under;
  std::set<TableName> seen = {outer.object.name};
  const std::function<void(const ObjectStatement&)> visit = [&](const ObjectStatement& user) {
    for (const ObjectStatement& view : views) {
      if (!Mentions(user, view.object.name) || !seen.insert(view.object.name).second) continue;
      visit(view);
      under.push_back(&view);
    }
  };
  visit(outer);
  return under;
}

bool IsWeakened(Connection& connection, const ObjectStatement& view) {
  const std::vector<std::string> security = connection.FirstRow(fmt::format(
      "SELECT SECURITY_TYPE FROM information_schema.VIEWS WHERE TABLE_SCHEMA = {} AND TABLE_NAME = "
      "{}",
      QuoteString(view.object.name.database), QuoteString(view.object.name.table)));
  return std::ranges::count(security, "INVOKER") > 0 && view.AsInvoker().Sql() != view.Sql();
}

}  // namespace headroom
