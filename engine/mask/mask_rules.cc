#include "engine/mask/mask_rules.h"

#include <fnmatch.h>

#include <algorithm>

#include "engine/base/error.h"

namespace headroom {

MaskRules::MaskRules(const std::vector<MaskRule>& rules) : rules_(rules) {
  for (const MaskRule& rule : rules) {
    const auto require = [&](bool holds, std::string_view demand) {
      if (!holds) throw Error(Reason::kInvalidSpec, "the mask rule for {} {}", rule.tables, demand);
    };
    require(!rule.tables.starts_with('!'), "cannot exclude tables; put a later rule on those");
    require(!rule.columns.empty(), "needs at least one column");
    require(rule.value || rule.kind != MaskKind::kConstant, "is a Constant, and needs a value");
    require(!rule.value || rule.kind == MaskKind::kConstant,
            "has a value, which only a Constant takes");
    filters_.emplace_back(std::vector{rule.tables});
    matched_.emplace_back(rule.columns.size());
  }
}

std::vector<const MaskRule*> MaskRules::For(const Table& table) {
  std::vector<const MaskRule*> found(table.columns.size());
  for (size_t rule = 0; rule < rules_.size(); ++rule) {
    if (!filters_[rule].Matches(table.name)) continue;
    const std::vector<std::string>& patterns = rules_[rule].columns;
    for (size_t pattern = 0; pattern < patterns.size(); ++pattern) {
      for (size_t column = 0; column < found.size(); ++column) {
        if (fnmatch(patterns[pattern].c_str(), table.columns[column].name.c_str(), FNM_CASEFOLD) !=
            0)
          continue;
        // It is the natural order for a default, and would let the real values through.
        const MaskRule* earlier = found[column];
        const std::string& name = table.columns[column].name;
        const auto spells_out = [&](const std::string& each) {
          return EqualsIgnoringCase(each, PatternFor(name));
        };
        if (rules_[rule].kind == MaskKind::kKeep && earlier != nullptr &&
            earlier->kind != MaskKind::kKeep && std::ranges::none_of(patterns, spells_out) &&
            std::ranges::any_of(earlier->columns, spells_out)) {
          throw Error(
              Reason::kInvalidSpec,
              "{}.{} has the rule {}, and a later Keep of {} would undo that, since the last "
              "match wins; put the wildcard first",
              table.name.Display(), name, NameOf(earlier->kind), patterns[pattern]);
        }
        found[column] = &rules_[rule];
        matched_[rule][pattern] = true;
      }
    }
  }
  return found;
}

std::vector<std::string> MaskRules::Unmatched() const {
  std::vector<std::string> names;
  for (size_t rule = 0; rule < rules_.size(); ++rule) {
    for (size_t pattern = 0; pattern < matched_[rule].size(); ++pattern) {
      if (!matched_[rule][pattern])
        names.push_back(rules_[rule].tables + "." + rules_[rule].columns[pattern]);
    }
  }
  return names;
}

std::string MaskRules::PatternFor(std::string_view column) {
  std::string pattern;
  for (const char c : column) {
    if (c == '*' || c == '?' || c == '[' || c == '\\') pattern += '\\';
    pattern += c;
  }
  return pattern;
}

}  // namespace headroom
