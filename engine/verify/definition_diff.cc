#include "engine/verify/definition_diff.h"

#include <algorithm>
#include <set>

#include "engine/load/plan/column_fit.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/sql/syntax/constraints.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

// Leaves out what a server may print in another way the second time: character sets and collations
// that go without saying, parentheses, and the qualifiers of names.
std::string Essence(const Tokens& tokens, size_t at = 0) {
  std::string essence;
  for (; at + 1 < tokens.size(); ++at) {
    const Token& token = tokens[at];
    const Token& next = tokens[at + 1];
    if (token.Is("CHARACTER") && next.Is("SET")) {
      at += 2;
    } else if (token.IsOneOf({"COLLATE", "CHARSET"}) ||
               (token.IsName() && next.Is(".") && !ParseInteger(token.text))) {
      ++at;
    } else if (!token.IsOneOf({"(", ")"}) &&
               !(token.text.starts_with('_') && next.kind == Token::Kind::kString)) {
      essence += (token.kind == Token::Kind::kString
                      ? token.Value()
                      : ToLower(token.IsName() ? token.Name() : token.text)) +
                 ' ';
    }
  }
  return essence;
}

std::string DescribeItem(const Tokens& item) {
  if (item[0].Is("PRIMARY")) return "the primary key";
  const auto name = std::ranges::find(item, Token::Kind::kQuotedName, &Token::kind);
  return fmt::format("the {} {}",
                     StartsColumn(item[0])      ? "column"
                     : item[0].Is("CONSTRAINT") ? "constraint"
                                                : "index",
                     name == item.end() ? item[0].text : name->Name());
}

}  // namespace

std::vector<std::string> DiffTable(const Tokens& dumped, const Tokens& restored,
                                   bool same_version) {
  const TableParts wanted = SplitTable(dumped);
  const TableParts found = SplitTable(restored);
  std::vector<std::string> differences;
  const std::set<std::string> names = found.NamesOfItems();
  for (const std::string& name : wanted.NamesOfItems()) {
    if (!names.contains(name)) differences.push_back("it lacks the column or index " + name);
  }
  if (differences.empty()) differences = FindMisfits(Join(dumped), Join(restored));
  if (!differences.empty() || !same_version) return differences;

  std::set<std::string> items;
  for (const Tokens& item : found.items) items.insert(Essence(item));
  for (const Tokens& item : wanted.items) {
    if (!items.contains(Essence(item)))
      differences.push_back(DescribeItem(item) + " is not the same");
  }
  KeyColumns columns = KeyColumnsOf(restored, /*all=*/true);
  for (const auto& [name, column] : KeyColumnsOf(dumped, /*all=*/true)) {
    if (!column.Fits(columns[name]))
      differences.push_back(fmt::format("the column {} has another type or collation", name));
  }
  if (!EqualsIgnoringCase(EngineOf(Join(dumped)), EngineOf(Join(restored))))
    differences.emplace_back("it has another engine");
  if (ShapeOf(wanted, 0).partitions != ShapeOf(found, 0).partitions)
    differences.emplace_back("it has other partitions");
  return differences;
}

bool HaveSameBody(ObjectKind kind, const Tokens& dumped, const Tokens& restored) {
  using enum ObjectKind;
  // A sequence's START moves with it on some servers.
  if (kind == kSequence || kind == kPolicy) return true;
  const char* start = kind == kView ? "AS" : kind == kTrigger ? "ROW" : kind == kEvent ? "DO" : "(";
  const auto body = [&](const Tokens& create) {
    return Essence(create, std::ranges::find_if(create, [&](const Token& token) {
                             return token.Is(start);
                           }) - create.begin());
  };
  return body(dumped) == body(restored);
}

}  // namespace headroom
