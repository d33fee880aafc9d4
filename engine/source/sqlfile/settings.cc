#include "engine/source/sqlfile/settings.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

constexpr size_t kMostVariables = 256;
constexpr size_t kLongestValue = 1024;

bool IsAmong(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

bool BearsOnResult(std::string_view name) {
  return IsAmong(name,
                 {kSqlMode, kTimeZone, kClientCharset, kCollation, "timestamp",
                  "auto_increment_increment", "auto_increment_offset", "check_constraint_checks",
                  "default_storage_engine", "explicit_defaults_for_timestamp", "innodb_strict_mode",
                  "sql_generate_invisible_primary_key", "sql_require_primary_key",
                  "system_versioning_insert_history"});
}

// Returns whether the import handles this variable itself, so that skipping it needs no note.
bool IsHandledByImport(std::string_view name) {
  return IsAmong(name, {"autocommit", "unique_checks", "foreign_key_checks", "sql_notes",
                        "note_verbosity", "character_set_results", "sql_log_bin", "transaction"});
}

// Returns whether the variable changes only how fast the statements run, or what they may do.
bool IsTuning(const std::string& name) {
  static const RE2 kNames(
      R"(\w+_(timeout|buffer_size|time)|(rocksdb|wsrep|query_cache)_\w+|max_allowed_packet|)"
      R"(sql_(big_selects|quote_show_create|safe_updates|warnings))");
  return RE2::FullMatch(name, kNames);
}

bool IsUserVariable(const Token& token) {
  return token.text.starts_with('@') && !token.text.starts_with("@@");
}

std::string Lower(const Token& token) { return ToLower(token.Value()); }

// Returns whether a word follows a whole value, as an operator or another statement's start does.
bool GoesOn(std::span<const Token> value) {
  int depth = 0;
  return std::ranges::adjacent_find(value, [&](const Token& last, const Token& next) {
           depth += last.Nesting();
           return depth == 0 && next.kind == Token::Kind::kWord &&
                  (last.kind != Token::Kind::kSymbol || last.Is(")"));
         }) != value.end();
}

// HeidiSQL puts its settings back with the two that do not count.
bool CallsFunction(std::span<const Token> value) {
  return std::ranges::adjacent_find(value, [](const Token& name, const Token& next) {
           return next.Is("(") && name.IsName() && !name.IsOneOf({"IF", "IFNULL"});
         }) != value.end();
}

}  // namespace

void RequireAsciiSafe(const std::string& charset) {
  if (!IsAmong(charset, {"big5", "cp932", "gb18030", "gbk", "sjis"})) return;
  throw Error(Reason::kUnsupportedDump,
              "text in {} cannot be cut into statements safely; dump again with "
              "--default-character-set=utf8mb4",
              charset);
}

Settings::Settings(const std::string& sql_mode)
    : defaults_{{kSqlMode, sql_mode}, {kClientCharset, "utf8mb4"}, {kCollation, "utf8mb4"}},
      values_(defaults_) {}

bool Settings::InsertsHistory() const {
  const auto found = values_.find("system_versioning_insert_history");
  return found != values_.end() && !IsAmong(ToLower(found->second), {"0", "off"});
}

std::vector<std::string> Settings::Apply(const Tokens& set) {
  if (set[1].Is("TRANSACTION") || (set.size() > 2 && set[2].Is("TRANSACTION"))) return {};
  const Settings before = *this;  // The server works out all the values before it assigns one.
  std::vector<std::string> left_out;
  int depth = 0;
  bool in_global = false;  // A scope's keyword also counts for the later items that have none.
  for (size_t start = 1, at = 1; at < set.size(); ++at) {
    depth += set[at].Nesting();
    if (at + 1 < set.size() && (depth > 0 || !set[at].Is(","))) continue;
    if (set[start].IsOneOf({"GLOBAL", "PERSIST", "PERSIST_ONLY", "SESSION", "LOCAL"}))
      in_global = !set[start].IsOneOf({"SESSION", "LOCAL"});
    if (auto phrase = Assign(std::span(set).subspan(start, at - start), before, in_global))
      left_out.push_back(std::move(*phrase));
    start = at + 1;
  }
  return left_out;
}

std::optional<std::string> Settings::Assign(std::span<const Token> item, const Settings& before,
                                            bool in_global) {
  const auto equals = std::ranges::find_if(item, [](const Token& token) { return token.Is("="); });
  if (equals == item.end()) {
    const bool has_collation = item.size() == 4 && item[2].Is("COLLATE");
    const bool is_whole =
        has_collation || item.size() == 2 || (item.size() == 3 && item[1].Is("SET"));
    if (!is_whole || !item[0].IsOneOf({"NAMES", "CHARSET", "CHARACTER", "CHAR"}))
      throw Error(Reason::kUnsupportedDump, "a SET assigns nothing");
    Set(kClientCharset, Evaluate(has_collation ? item.subspan(1, 1) : item.last(1)));
    Set(kCollation, Evaluate(item.last(1)));
    has_database_collation_ = !item[0].Is("NAMES");
    return std::nullopt;
  }
  std::span<const Token> target(item.begin(), equals);
  if (!target.empty() && target.back().Is(":")) target = target.first(target.size() - 1);
  if (target.empty()) throw Error(Reason::kDumpDamaged, "a SET lacks its variable");
  if (GoesOn({equals + 1, item.end()}))
    throw Error(Reason::kUnsupportedDump, "a SET goes on after its value");
  const Value value = before.Evaluate({equals + 1, item.end()});

  std::string name = Lower(target.back());
  if (IsUserVariable(target[0])) {
    const bool saves = std::any_of(equals, item.end(),
                                   [](const Token& token) { return token.text.starts_with("@@"); });
    const bool is_about_myrocks = Contains(name, "rocksdb") || name == "@disable_bulk_load";
    awaits_restore_ = awaits_restore_ || saves;
    has_own_variable_ = has_own_variable_ || (!saves && !is_about_myrocks);
    // A function may do anything. Percona Server's mysqldump calls some to ask about MyRocks.
    if (std::any_of(equals, item.end(), [](const Token& token) { return token.Is("("); }) &&
        !is_about_myrocks)
      throw Error(Reason::kUnsupportedDump, "a variable is computed");
    if ((variables_.size() < kMostVariables && name.size() <= kLongestValue) ||
        variables_.contains(name))
      variables_[name] = value;
    return std::nullopt;
  }
  if (name.starts_with("@@")) name.erase(0, 2);
  if (name == "character_set_connection") name = kCollation;
  const bool is_global = target.size() > 1
                             ? !target[0].IsOneOf({"SESSION", "LOCAL", "@@SESSION", "@@LOCAL"})
                             : in_global && !target[0].text.starts_with("@@");
  if (!is_global && CallsFunction({equals + 1, item.end()}))
    throw Error(Reason::kUnsupportedDump, "the variable {} is computed", Abbreviate(name, 64));
  if (is_global || IsTuning(name)) return "the variable " + Abbreviate(name, 64);
  if (std::any_of(equals, item.end(), IsUserVariable)) awaits_restore_ = false;
  const bool is_on = !IsAmong(ToLower(value.text.value_or("")), {"0", "off", "false"});
  if (name == "foreign_key_checks") checks_foreign_keys_ = is_on;
  if (name == "autocommit") autocommits_ = is_on;
  if (IsHandledByImport(name)) return std::nullopt;
  if (!BearsOnResult(name))
    throw Error(Reason::kUnsupportedDump, "the variable {} is set", Abbreviate(name, 64));
  Set(name, value);
  return std::nullopt;
}

Settings::Value Settings::Evaluate(std::span<const Token> expression) const {
  if (expression.size() == 3 && expression[0].IsOneOf({"@@SESSION", "@@LOCAL"}))
    return Evaluate(std::array{Token{Token::Kind::kWord, "", "@@" + expression[2].text}});
  if (expression.size() == 6 && expression[0].Is("IFNULL") && expression[3].Is(",")) {
    const bool is_set =
        variables_.contains(Lower(expression[2])) || !expression[2].text.starts_with('@');
    return Evaluate(expression.subspan(is_set ? 2 : 4, 1));
  }
  if (expression.size() != 1 || expression[0].text.size() > kLongestValue) return {false};
  const Token& token = expression[0];
  if (token.Is("DEFAULT")) return {};
  if (token.Is("NULL")) return {false};
  if (token.kind != Token::Kind::kWord || !token.text.starts_with('@'))
    return {true, token.Value()};
  if (!token.text.starts_with("@@")) {
    const auto found = variables_.find(Lower(token));
    return found == variables_.end() ? Value{false} : found->second;
  }
  std::string name = Lower(token).substr(2);
  if (name == "foreign_key_checks") return {true, checks_foreign_keys_ ? "1" : "0"};
  if (name == "autocommit") return {true, autocommits_ ? "1" : "0"};
  if (name == "character_set_connection") return {true, CharsetOfCollation(values_.at(kCollation))};
  const auto found = values_.find(name);
  return found == values_.end() ? Value{.default_of = name} : Value{true, found->second};
}

void Settings::Set(const std::string& name, const Value& value) {
  if (!value.known || (!value.default_of.empty() && value.default_of != name)) {
    throw Error(Reason::kUnsupportedDump,
                "{} is set to an expression, or to a variable that has no value", name);
  }
  if (name == kCollation) has_database_collation_ = false;
  if (!value.text) {
    values_.erase(name);
    values_.insert(defaults_.begin(), defaults_.end());
    return;
  }
  std::string text = *value.text;
  if (name == kSqlMode) {
    if (text != "0" && !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0)
      throw Error(Reason::kUnsupportedDump, "sql_mode is given as a number");
    std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  }
  if (name == kClientCharset || name == kCollation) text = ToLower(text);
  if (name == kClientCharset) RequireAsciiSafe(text);
  static const RE2 kWord(R"(\w+)");
  if ((name == kClientCharset || name == kCollation) && !RE2::FullMatch(text, kWord))
    throw Error(Reason::kDumpDamaged, "{} is set to no character set's name", name);
  values_[name] = std::move(text);
}

}  // namespace headroom
