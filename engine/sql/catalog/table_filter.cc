#include "engine/sql/catalog/table_filter.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/base/error.h"
#include "engine/base/options.h"

namespace headroom {

namespace {

constexpr auto kSystemSchemas =
    std::to_array<std::string_view>({"mysql", "sys", "information_schema", "performance_schema",
                                     "metrics_schema", "inspection_schema"});

// One side of a rule.
struct NamePattern {
  std::unique_ptr<RE2> regex;
  bool literal = false;
  bool matches_all = false;

  bool Matches(std::string_view name) const {
    return matches_all || RE2::PartialMatch({name.data(), name.size()}, *regex);
  }
};

std::string TakeRegex(std::string_view& text) {
  for (size_t i = 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] != '/') continue;
    std::string regex(text.substr(1, i - 1));
    text.remove_prefix(i + 1);
    return regex;
  }
  throw Error(Reason::kInvalidSpec, "its regular expression has no closing /");
}

std::string TakeCharacterClass(std::string_view& text) {
  const size_t close = text.find(']');
  if (close == std::string_view::npos) throw Error(Reason::kInvalidSpec, "its [ is never closed");
  std::string regex(text.substr(0, close + 1));
  if (regex[1] == '!') regex[1] = '^';
  text.remove_prefix(close + 1);
  return regex;
}

std::string TakeWildcards(std::string_view& text, bool& literal) {
  std::string regex;
  literal = true;
  while (!text.empty() && text.front() != '.') {
    const char c = text.front();
    literal = literal && c != '*' && c != '?' && c != '[';
    if (c == '[') {
      regex += TakeCharacterClass(text);
    } else if (c == '*' || c == '?') {
      regex += c == '*' ? ".*" : ".";
      text.remove_prefix(1);
    } else {
      if (c == '\\') text.remove_prefix(1);
      if (text.empty() || (c == '\\' && std::isalnum(static_cast<unsigned char>(text[0])) != 0)) {
        throw Error(Reason::kInvalidSpec, "a backslash may only stand before punctuation");
      }
      regex += RE2::QuoteMeta({text.data(), 1});
      text.remove_prefix(1);
    }
  }
  return regex;
}

NamePattern TakePattern(std::string_view& text) {
  if (text.empty() || text.front() == '.') {
    throw Error(Reason::kInvalidSpec, "write it as schema.table, for example shop.*");
  }
  NamePattern pattern;
  std::string regex;
  if (text.front() == '/') {
    regex = TakeRegex(text);
  } else if (text.front() == '`' || text.front() == '"') {
    regex = "^" + RE2::QuoteMeta(TakeQuotedName(text)) + "$";
    pattern.literal = true;
  } else {
    regex = "^" + TakeWildcards(text, pattern.literal) + "$";
    pattern.matches_all = regex == "^.*$";
  }
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  options.set_dot_nl(true);
  pattern.regex = std::make_unique<RE2>(regex, options);
  if (!pattern.regex->ok()) throw Error(Reason::kInvalidSpec, "{}", pattern.regex->error());
  return pattern;
}

}  // namespace

bool IsSystemSchema(std::string_view database) {
  return std::ranges::count(kSystemSchemas, ToLower(database)) > 0;
}

struct TableFilter::Rule {
  explicit Rule(std::string_view text) : written(text), include(!text.starts_with('!')) {
    if (text.starts_with('@')) {
      throw Error(Reason::kInvalidSpec, "rules cannot be read from a file; list them instead");
    }
    if (!include) text.remove_prefix(1);
    schema = TakePattern(text);
    text = text.starts_with('.') ? text.substr(1) : "";
    table = TakePattern(text);
    if (!text.empty()) {
      throw Error(Reason::kInvalidSpec,
                  "it has more than two parts; put a name with a dot in backticks");
    }
  }

  bool Covers(std::string_view database) const {
    if (database == kCheckpointSchema || database.starts_with(kScratchPrefix)) return false;
    return schema.Matches(database) && (!include || schema.literal || !IsSystemSchema(database));
  }

  // Such a database is left out anyway, and an account may not see it.
  bool NamesUnselectedSchema() const {
    return schema.Matches(kCheckpointSchema) ||
           std::ranges::any_of(kSystemSchemas,
                               [&](std::string_view name) { return schema.Matches(name); });
  }

  std::string written;
  bool include;
  NamePattern schema;
  NamePattern table;
};

TableFilter::TableFilter(const std::vector<std::string>& rules)
    : description_(rules.empty() ? "the default filter" : "the filter " + ListSome(rules)) {
  for (const std::string& rule : rules) {
    const std::string_view text = Trim(rule);
    if (text.starts_with('#')) continue;
    try {
      rules_.emplace_back(text);
    } catch (const Error& error) {
      throw Error(Reason::kInvalidSpec, "the table filter \"{}\" is not valid: {}",
                  Abbreviate(rule, 200), error.what());
    }
  }
  std::ranges::reverse(rules_);
  if (std::ranges::none_of(rules_, &Rule::include)) rules_.emplace_back("*.*");
}

TableFilter::~TableFilter() = default;

const TableFilter::Rule* TableFilter::RuleFor(const TableName& name) const {
  for (const Rule& rule : rules_) {
    if (rule.Covers(name.database) && rule.table.Matches(name.table)) return &rule;
  }
  return nullptr;
}

bool TableFilter::Matches(const TableName& name) const {
  const Rule* rule = RuleFor(name);
  return rule != nullptr && rule->include;
}

bool TableFilter::Excludes(const TableName& name) const {
  const Rule* rule = RuleFor(name);
  return rule != nullptr && !rule->include;
}

bool TableFilter::MayMatch(std::string_view database) const {
  for (const Rule& rule : rules_) {
    if (rule.Covers(database) && (rule.include || rule.table.matches_all)) return rule.include;
  }
  return false;
}

bool TableFilter::MatchesWhole(std::string_view database) const {
  for (const Rule& rule : rules_) {
    if (rule.Covers(database) && rule.table.matches_all) return rule.include;
  }
  return false;
}

bool TableFilter::SpellsOutTables(std::string_view database) const {
  for (const Rule& rule : rules_) {
    if (!rule.Covers(database)) continue;
    if (!rule.include && rule.table.matches_all) return true;
    if (rule.include && !(rule.schema.literal && rule.table.literal)) return false;
  }
  return true;
}

std::optional<std::string> TableFilter::FindMiss(const std::vector<std::string>& databases,
                                                 const std::vector<TableName>& tables,
                                                 const std::vector<std::string>& excused) const {
  for (const Rule& rule : rules_) {
    const auto is_it = [&](const std::string& text) {
      return EqualsIgnoringCase(Trim(text), rule.written);
    };
    if (!rule.schema.literal ||
        (!rule.include && (rule.NamesUnselectedSchema() || std::ranges::any_of(excused, is_it))))
      continue;
    const auto database =
        std::ranges::find_if(databases, [&](const std::string& name) { return rule.Covers(name); });
    const auto is_named = [&](const TableName& name) {
      return rule.table.Matches(name.table) && rule.Covers(name.database);
    };
    if (database != databases.end() &&
        (!rule.table.literal || (!rule.include && !MayMatch(*database)) ||
         std::ranges::any_of(tables, is_named)))
      continue;
    return fmt::format("the rule {}{}", rule.written,
                       rule.include ? ""
                                    : " (to exclude what may be absent, put one of its letters in "
                                      "brackets, as in !shop.lo[g])");
  }
  return std::nullopt;
}

std::string TableFilter::RuleForDatabase(std::string_view database) {
  return QuoteName(database) + ".*";
}

}  // namespace headroom
