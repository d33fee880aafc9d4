#include "engine/sql/table_parts.h"

#include <algorithm>
#include <utility>

#include "engine/base/text.h"

namespace headroom {

std::set<std::string> TableParts::NamesOfItems() const {
  std::set<std::string> names;
  for (const Tokens& item : items) {
    if (item.size() < 3 || item[0].Is("CONSTRAINT")) continue;
    const auto name = std::ranges::find_if(item, [](const Token& token) {
      return token.kind == Token::Kind::kQuotedName || token.Is("(");
    });
    if (name != item.end() && name->IsName()) names.insert(ToLower(name->Name()));
  }
  return names;
}

TableParts SplitTable(Tokens tokens) {
  TableParts parts;
  int depth = 0;
  for (Token& token : tokens) {
    depth -= token.Is(")") ? 1 : 0;
    const bool opens_item =
        parts.tail.empty() && (depth == 0 ? token.Is("(") : depth == 1 && token.Is(","));
    const bool inside = depth > 0 && parts.tail.empty();
    depth += token.Is("(") ? 1 : 0;
    if (opens_item) {
      if (inside) parts.items.back().push_back({.space = token.space});
      parts.items.emplace_back();
    } else {
      (inside                ? parts.items.back()
       : parts.items.empty() ? parts.head
                             : parts.tail)
          .push_back(std::move(token));
    }
  }
  // The end of a versioned comment in the last item stands before the parenthesis.
  if (!parts.items.empty() && !parts.tail.empty()) {
    std::string& space = parts.tail.front().space;
    const size_t newline = std::min(space.rfind('\n'), space.size());
    parts.items.back().push_back({.space = space.substr(0, newline)});
    space.erase(0, newline);
  }
  return parts;
}

}  // namespace headroom
