#include "engine/extract/writer/span_entries.h"

#include <re2/re2.h>

#include <algorithm>

namespace headroom {

Json ToJson(const Span& span) {
  return Json::array({span.partition, span.after, span.through, span.null_keys});
}

// Keys go into SQL as they are, so each is checked.
Span SpanIn(const Json& json, const Table& table) {
  static const RE2 kLiteral(
      R"(-?\d+(\.\d+)?(e[-+]?\d+)?|(_[a-z0-9]+ )?x'[0-9a-f]*'|'[-0-9a-f:. ]*')");
  Span span{json.at(1), json.at(2), json.at(0), json.at(3)};
  for (const Key* key : {&span.after, &span.through}) {
    if ((!key->empty() && key->size() != table.key.size()) ||
        !std::ranges::all_of(*key,
                             [](const auto& value) { return RE2::FullMatch(value, kLiteral); })) {
      throw Error(Reason::kDumpDamaged, "not a key of {}", table.name.Display());
    }
  }
  return span;
}

}  // namespace headroom
