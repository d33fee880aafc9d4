#include "engine/sql/syntax/definitions.h"

#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

// Returns the character set that the tokens name, or "".
std::string CharsetIn(std::span<const Token> tokens) {
  for (size_t at = 0; at + 1 < tokens.size() && !tokens[at].Is("AS"); ++at) {
    if (!tokens[at].IsOneOf({"CHARSET", "COLLATE"}) &&
        !(at > 0 && tokens[at - 1].Is("CHARACTER") && tokens[at].Is("SET"))) {
      continue;
    }
    const Token& value = tokens[tokens[at + 1].Is("=") && at + 2 < tokens.size() ? at + 2 : at + 1];
    std::string charset;
    RE2::PartialMatch(ToLower(value.Value()), "^([a-z0-9]+)", &charset);
    return charset;
  }
  return "";
}

}  // namespace

std::vector<std::string> ColumnsIn(const Tokens& create) {
  std::vector<std::string> names;
  const TableParts parts = ColumnsAndOptions(create);
  names.reserve(parts.items.size());
  for (const Tokens& column : parts.items) names.push_back(column[0].Name());
  return names;
}

std::vector<std::string> VisibleColumnsIn(const Tokens& create) {
  std::vector<std::string> names;
  for (const Tokens& column : ColumnsAndOptions(create).items) {
    if (std::none_of(column.begin() + 1, column.end(),
                     [](const Token& token) { return token.Is("INVISIBLE"); }))
      names.push_back(column[0].Name());
  }
  return names;
}

std::map<std::string, std::string> CharsetsIn(const Tokens& create, const std::string& names) {
  const TableParts parts = ColumnsAndOptions(create);
  const std::string of_table = CharsetIn(parts.tail);
  std::map<std::string, std::string> charsets;
  for (const Tokens& column : parts.items) {
    if (!column[1].IsOneOf(
            {"char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set"}))
      continue;
    std::string charset = names == "binary" ? CharsetIn(column) : names;
    if (charset.empty()) charset = of_table;
    if (!charset.empty() && !charset.starts_with("utf8") && charset != "binary")
      charsets[column[0].Name()] = charset;
  }
  return charsets;
}

std::string CharsetOfCollation(const std::string& collation) {
  const std::string charset = ToLower(collation.substr(0, collation.find('_')));
  return charset == "utf8mb3" ? "utf8" : charset;
}

WrittenMembers MembersIn(const Tokens& ddl) {
  auto token = std::ranges::find_if_not(ddl, [](const Token& each) {
    return each.IsOneOf({"CREATE", "ALTER", "OR", "REPLACE", "TEMPORARY", "ONLINE", "IGNORE"});
  });
  // The table may be gone by the end of several statements.
  const auto end = std::ranges::find_if(ddl, [](const Token& each) { return each.Is(";"); });
  if (!token->Is("TABLE") || ddl.end() - end > 2) return {};
  WrittenMembers members;
  const auto take_name = [&] {
    for (++token; token->IsOneOf({"IF", "NOT", "EXISTS", "TO", "AS"});) ++token;
    if (!token->IsName()) return;
    members.table = token[1].Is(".") ? token->text + "." + token[2].text : token->text;
  };
  for (take_name(); token != ddl.end(); ++token) {
    if (token->Is("RENAME") && !token[1].IsOneOf({"COLUMN", "INDEX", "KEY"})) take_name();
    if (!token->IsOneOf({"ENUM", "SET"}) || !token[1].Is("(")) continue;
    for (auto member = token + 2; member != ddl.end() && !member->Is(")"); ++member) {
      if (!IsAscii(member->text)) members.by_column[token[-1].text].push_back(member->text);
    }
  }
  return members;
}

std::string LastValueIn(const Tokens& setval) {
  const auto comma = std::ranges::find_if(setval, [](const Token& token) { return token.Is(","); });
  int64_t value = 0;
  std::string used;
  if (!RE2::PartialMatch(Join({comma, setval.end()}), R"(^\s*,\s*(-?\d+)(?:\s*,\s*(\d+))?)", &value,
                         &used))
    throw Error(Reason::kDumpDamaged, "SETVAL has no value that a sequence can hold");
  return fmt::format("{}{}", value, used == "0" ? ", 0" : "");
}

std::optional<int64_t> NextValueBeforeStart(const Tokens& create, const std::string& last_value) {
  static const RE2 kSeries(R"(start with (-?\d+) minvalue \S+ maxvalue \S+ increment by (-?\d+))");
  int64_t start = 0;
  int64_t increment = 0;
  std::optional<int64_t> next = ParseInteger(last_value.substr(0, last_value.find(',')));
  if (!next || !RE2::PartialMatch(Join(create), kSeries, &start, &increment) ||
      __builtin_add_overflow(*next, Contains(last_value, ",") ? 0 : increment, &*next))
    return std::nullopt;
  return (increment < 0 ? *next > start : *next < start) ? next : std::nullopt;
}

}  // namespace headroom
