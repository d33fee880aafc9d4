#include "engine/load/plan/column_fit.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <initializer_list>

#include "engine/base/text.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {
namespace {

struct Definition {
  std::string name;
  std::string type;       // "decimal"
  std::string arguments;  // "(6,2)"; not an ENUM's.
  std::string attributes;

  bool Is(std::initializer_list<std::string_view> endings) const {
    return std::ranges::any_of(endings, [&](auto ending) { return type.ends_with(ending); });
  }
  bool IsInteger() const { return Is({"int"}) && !Is({"point"}); }
  bool Has(std::string_view attribute) const { return Contains(attributes, attribute); }
};

// Returns the columns that hold data. Each has a line that starts with two spaces and its name.
std::vector<Definition> DefinitionsIn(std::string_view create) {
  static const RE2 kType(R"( (\w+)(\([\d,]+\))?(.*))", RE2::Latin1);
  static const RE2 kQuoted(R"('(?:[^'\\]|\\.)*'|`[^`]*`)", RE2::Latin1);
  std::vector<Definition> definitions;
  for (size_t start = 0; (start = create.find("\n  `")) != std::string_view::npos;) {
    create.remove_prefix(start + 3);
    Definition column{.name = TakeQuotedName(create)};
    RE2::PartialMatch({create.data(), create.size()}, kType, &column.type, &column.arguments,
                      &column.attributes);
    RE2::GlobalReplace(&column.attributes, kQuoted, "");
    if (!column.Has(" GENERATED ALWAYS ")) definitions.push_back(std::move(column));
  }
  return definitions;
}

bool KeepsValues(const Definition& from, const Definition& to) {
  if (to.Is({"time", "timestamp"})) {
    const bool same_kind =
        from.Is({"datetime", "timestamp"}) ? to.type != "time" : from.type == to.type;
    return same_kind &&
           to.arguments >= from.arguments;  // Digits of a second: "" or "(1)" to "(6)".
  }
  if (to.Is({"float", "double"})) {
    const bool widens = from.type == to.type || from.type == "float";
    return widens && (to.arguments.empty() || to.arguments == from.arguments);
  }
  if (to.type == "binary")
    return from.type == to.type && from.arguments == to.arguments;  // It pads.
  if (from.type == to.type) return true;
  if (to.IsInteger() || to.type == "decimal") return from.IsInteger();
  if (to.type == "json") return from.Is({"text"});  // MariaDB's JSON.
  if (to.Is({"varchar", "text"})) return !from.Is({"bit"});
  return to.Is({"varbinary", "blob"});
}

// These take NULL as a request for the time or the next id.
bool ReplacesNull(const Definition& to) {
  return to.Has(" AUTO_INCREMENT") || (to.type == "timestamp" && to.Has(" NOT NULL"));
}

}  // namespace

std::vector<std::string> FindMisfits(std::string_view source, std::string_view target) {
  const std::vector<Definition> targets = DefinitionsIn(target);
  std::vector<std::string> misfits;
  for (const Definition& from : DefinitionsIn(source)) {
    const auto to = std::ranges::find_if(targets, [&](const Definition& column) {
      return EqualsIgnoringCase(column.name, from.name);
    });
    if (to == targets.end()) {
      misfits.push_back(fmt::format("{} is missing or generated", from.name));
    } else if (!KeepsValues(from, *to)) {
      misfits.push_back(fmt::format("{} is {}{} where the dump has {}{}", from.name, to->type,
                                    to->arguments, from.type, from.arguments));
    } else if (!from.Has(" NOT NULL") && ReplacesNull(*to)) {
      misfits.push_back(fmt::format("{} would replace the dump's NULLs", from.name));
    }
  }
  return misfits;
}

}  // namespace headroom
