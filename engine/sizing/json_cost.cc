#include "engine/sizing/json_cost.h"

#include <algorithm>
#include <utility>

namespace headroom {

void JsonCost::Add(std::string_view text) {
  constexpr Bytes kContainer = 64;
  constexpr Bytes kValue = 90;
  constexpr Bytes kKey = 160;
  seen_ += std::ssize(text);
  for (const char c : text) {
    if (std::exchange(escaped_, false)) continue;
    if (c == '"') in_string_ = !in_string_;
    if (in_string_) {
      escaped_ = c == '\\';
    } else if (c == '{' || c == '[') {
      nodes_ += kContainer;
    } else if (c == ',') {
      nodes_ += kValue;
    } else if (c == ':') {
      nodes_ += kKey;
    }
  }
}

void JsonCost::AddLiterals(std::string_view sql) {
  for (size_t escape = 0; (escape = sql.find('\\')) + 1 < sql.size() && escape != sql.npos;) {
    Add(sql.substr(0, escape));
    Add(sql.substr(escape + 1, 1));
    ++seen_;
    sql.remove_prefix(escape + 2);
  }
  Add(sql);
}

// A document's strings are copied into the parser's stack, the tree, and the stored form.
Bytes JsonCost::Total(Bytes unseen) const {
  const Bytes cost = nodes_ + 4 * seen_;
  return seen_ == 0 ? 0 : cost + cost / seen_ * std::max<Bytes>(unseen, 0);
}

}  // namespace headroom
