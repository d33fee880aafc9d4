#include "engine/load/plan/definitions/collations.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/sql/syntax/definitions.h"

namespace headroom {
namespace {

// Returns whether the token at that place is the value of the keyword before it.
bool IsValueOf(const Tokens& tokens, size_t at, std::initializer_list<std::string_view> keywords) {
  if (at < 2 || tokens[at].kind == Token::Kind::kSymbol) return false;
  return tokens[at - (tokens[at - 1].Is("=") ? 2 : 1)].IsOneOf(keywords);
}

bool IsPlainName(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_';
  });
}

}  // namespace

std::set<std::string> CollationsIn(const Tokens& statement) {
  std::set<std::string> collations;
  for (size_t at = 0; at + 1 < statement.size(); ++at) {
    if (IsValueOf(statement, at, {"COLLATE"})) collations.insert(ToLower(statement[at].Value()));
  }
  return collations;
}

std::string MapCollation(const std::string& collation, const std::vector<RenameRule>& rules) {
  const auto rule = std::ranges::find_if(
      rules, [&](const RenameRule& each) { return EqualsIgnoringCase(each.from, collation); });
  return rule == rules.end() ? collation : rule->to;
}

void MapCollations(Tokens& statement, const std::vector<RenameRule>& rules) {
  for (size_t at = 0; !rules.empty() && at + 1 < statement.size(); ++at) {
    if (!IsValueOf(statement, at, {"COLLATE"})) continue;
    const std::string mapped = MapCollation(statement[at].Value(), rules);
    if (mapped != statement[at].Value())
      statement[at] = {Token::Kind::kWord, statement[at].space, mapped};
  }
}

void CheckCollationRules(const std::vector<RenameRule>& rules) {
  std::set<std::string> seen;
  for (const auto& [from, to] : rules) {
    if (!IsPlainName(from) || !IsPlainName(to) ||
        CharsetOfCollation(from) != CharsetOfCollation(to)) {
      throw Error(Reason::kInvalidSpec,
                  "cannot use \"{}\" in place of \"{}\": collations (--collation) takes two "
                  "collations of one character set",
                  Abbreviate(to, 80), Abbreviate(from, 80));
    }
    if (!seen.insert(ToLower(from)).second)
      throw Error(Reason::kInvalidSpec, "the collation {} is mapped twice; keep one rule", from);
  }
}

void RequireCollationsUsed(const std::vector<RenameRule>& rules,
                           const std::set<std::string>& used) {
  for (const RenameRule& rule : rules) {
    if (used.contains(ToLower(rule.from))) continue;
    throw Error(Reason::kInvalidSpec,
                "collations (--collation) names {}, which nothing in the import has{}", rule.from,
                used.empty() ? "" : "; it has " + ListSome({used.begin(), used.end()}, 10));
  }
}

bool OmitsGeneralCollation(const std::string& server_version) {
  return (server_version.starts_with("5.") || server_version.starts_with("10.")) &&
         !Contains(server_version, "TiDB");
}

void SpellOutGeneralCollation(Tokens& create) {
  for (size_t at = 2; at + 1 < create.size(); ++at) {
    if (!create[at].Is("utf8mb4") || !IsValueOf(create, at, {"CHARSET", "SET"}) ||
        create[at + 1].Is("COLLATE"))
      continue;
    // A CAST in an expression names a character set too, and takes no collation there.
    const bool ends_last_column = Contains(create[at + 1].space, "\n");
    if (create[at - 1].Is("CHARSET") || (create[at + 1].Is(")") && !ends_last_column)) continue;
    create.insert(
        create.begin() + static_cast<ptrdiff_t>(at) + 1,
        {{Token::Kind::kWord, " ", "COLLATE"}, {Token::Kind::kWord, " ", "utf8mb4_general_ci"}});
  }
}

}  // namespace headroom
