#include "engine/sql/syntax/constraints.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

// Returns the place of the comma, parenthesis or end that closes the item which `at` is in.
size_t EndOfItem(const Tokens& tokens, size_t at) {
  for (int depth = 0; at + 1 < tokens.size(); ++at) {
    if (depth == 0 && tokens[at].IsOneOf({",", ")"})) break;
    depth += tokens[at].Nesting();
  }
  return at;
}

// Reads the next list of names in parentheses, and moves past it.
std::vector<std::string> TakeColumns(const Tokens& tokens, size_t& at, size_t end) {
  std::vector<std::string> names;
  while (at < end && !tokens[at].Is("(")) ++at;
  while (at < end && !tokens[at++].Is(")")) {
    if (tokens[at].IsName()) names.push_back(tokens[at].Name());
  }
  return names;
}

bool IsNamedBefore(const Tokens& tokens, size_t keyword) {
  return keyword >= 2 && tokens[keyword - 2].Is("CONSTRAINT") && tokens[keyword - 1].IsName();
}

// The marks of versioned comments are left out, since the text may hold only one of a pair.
std::string PlainText(const Tokens& tokens, size_t first, size_t end) {
  std::string text;
  for (; first < end; ++first)
    text += (tokens[first].space.empty() ? "" : " ") + tokens[first].text;
  return text;
}

// The spaces stay, since they may open or close a comment.
void RemoveItem(Tokens& tokens, size_t first, size_t end) {
  size_t before = first - 1;
  while (tokens[before].text.empty()) --before;
  if (tokens[end].Is(",")) {
    ++end;
  } else if (tokens[before].Is(",")) {
    first = before;
  }
  for (; first < end; ++first) tokens[first] = {Token::Kind::kSymbol, tokens[first].space};
}

std::string CollationIn(const Tokens& tokens) {
  for (size_t at = 0; at + 2 < tokens.size(); ++at) {
    if (!tokens[at].Is("COLLATE")) continue;
    std::string name = ToLower(tokens[at + (tokens[at + 1].Is("=") ? 2 : 1)].Value());
    if (name.starts_with("utf8mb3")) name.erase(4, 3);
    return name;
  }
  return "";
}

KeyColumn KeyColumnIn(const Tokens& column, const std::string& table_collation) {
  const auto has = [&](std::string_view word) {
    return std::ranges::any_of(column, [&](const Token& token) { return token.Is(word); });
  };
  const Token& type = column[1];
  if (type.IsOneOf({"CHAR", "VARCHAR"})) {
    const std::string own = CollationIn(column);
    return {"char", own.empty() && !has("CHARACTER") ? table_collation : own};
  }
  if (type.IsOneOf({"BINARY", "VARBINARY"})) return {"binary"};
  return {(type.Is("INTEGER") ? "int" : ToLower(type.text)) + (has("UNSIGNED") ? " unsigned" : "")};
}

}  // namespace

KeyColumns KeyColumnsOf(const Tokens& create, bool all) {
  const TableParts parts = SplitTable(create);
  const std::string collation = CollationIn(parts.tail);
  std::set<std::string> keyed;
  for (const Tokens& item : parts.items) {
    if (item.size() < 3) continue;
    const bool is_column = StartsColumn(item[0]);
    for (const Token& token : item) {
      if (!is_column && token.IsName()) keyed.insert(ToLower(token.Name()));
      if (is_column && token.IsOneOf({"KEY", "UNIQUE"})) keyed.insert(ToLower(item[0].Name()));
    }
  }
  KeyColumns columns;
  for (const Tokens& item : parts.items) {
    if (item.size() > 2 && StartsColumn(item[0]) &&
        (all || keyed.contains(ToLower(item[0].Name()))))
      columns[ToLower(item[0].Name())] = KeyColumnIn(item, collation);
  }
  return columns;
}

std::string ForeignKey::AddClause() const {
  return fmt::format("ADD {}FOREIGN KEY ({}) REFERENCES {} ({}){}",
                     name.empty() ? "" : "CONSTRAINT " + QuoteName(name) + " ", QuoteNames(columns),
                     parent.Quoted(), QuoteNames(parent_columns), actions);
}

std::vector<ForeignKey> FindForeignKeys(Tokens& statement, const std::string& database,
                                        const std::function<bool(const ForeignKey&)>& removes) {
  std::vector<ForeignKey> keys;
  for (size_t keyword = 3; keyword + 1 < statement.size(); ++keyword) {
    if (!statement[keyword].Is("FOREIGN") || statement[keyword - 1].Is("DROP")) continue;
    const size_t end = EndOfItem(statement, keyword);
    size_t first = keyword;
    ForeignKey key;
    if (IsNamedBefore(statement, keyword)) key.name = statement[--first].Name();
    if (statement[first - 1].Is("CONSTRAINT")) --first;
    if (statement[first - 1].Is("ADD")) --first;
    size_t at = keyword;
    key.columns = TakeColumns(statement, at, end);
    const std::vector<std::string> path = PathAt(statement, at + 1);
    if (!statement[at].Is("REFERENCES") || path.empty()) continue;
    key.parent = {path.size() == 1 ? database : path.front(), path.back()};
    key.parent_columns = TakeColumns(statement, at, end);
    key.actions = PlainText(statement, at, end);
    if (removes && removes(key)) RemoveItem(statement, first, end);
    keys.push_back(std::move(key));
  }
  return keys;
}

std::vector<CheckConstraint> FindChecks(const Tokens& statement) {
  std::vector<CheckConstraint> checks;
  for (size_t at = 0; at < statement.size(); ++at) {
    if (statement[at].Is("CHECK") && IsNamedBefore(statement, at))
      checks.push_back(
          {statement[at - 1].Name(), PlainText(statement, at, EndOfItem(statement, at))});
  }
  return checks;
}

void RenameConstraints(Tokens& statement,
                       const std::function<std::string(const std::string&)>& rename) {
  for (size_t at = 0; at < statement.size(); ++at) {
    if (statement[at].IsOneOf({"FOREIGN", "CHECK"}) && IsNamedBefore(statement, at)) {
      Token& name = statement[at - 1];
      name = {Token::Kind::kQuotedName, name.space, QuoteName(rename(name.Name()))};
    }
  }
}

}  // namespace headroom
