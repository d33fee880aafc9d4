#include "engine/extract/chunks/row_rules.h"

#include <algorithm>

#include "engine/sql/catalog/table_filter.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom {
namespace {

// Returns what is wrong with the condition, or "" if it is one expression.
std::string_view FlawOf(const std::string& condition) {
  if (Trim(condition).empty()) return "it is empty";
  int depth = 0;
  const Tokens tokens = Tokenize("(" + condition + " )");
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    // The server also takes two hyphens before any control character for a comment.
    const bool starts_comment =
        (token.Is("-") && tokens[i + 1].Is("-")) || (token.Is("/") && tokens[i + 1].Is("*"));
    if (!Trim(token.space + tokens[i + 1].space).empty() || starts_comment)
      return "it holds a comment";
    if (token.Is(";")) return "it holds a semicolon";
    depth += token.Nesting();
    if ((depth == 0) != (i + 2 == tokens.size())) return "its parentheses or quotes do not pair up";
  }
  return "";
}

}  // namespace

RowRules::RowRules(std::vector<RowRule> rules) : rules_(std::move(rules)) {
  for (const auto& [tables, condition] : rules_) {
    const TableFilter filter({tables});
    if (const std::string_view flaw = FlawOf(condition); !flaw.empty()) {
      throw Error(Reason::kInvalidSpec, "the condition \"{}\" must be one SQL expression, but {}",
                  Abbreviate(condition, 200), flaw);
    }
  }
}

void RowRules::Apply(std::span<Table> tables) const {
  for (const RowRule& rule : rules_) {
    const TableFilter filter({rule.tables});
    bool matches = false;
    for (Table& table : tables) {
      if (!filter.Matches(table.name)) continue;
      table.where += fmt::format("{}({})", table.where.empty() ? "" : " AND ", rule.condition);
      matches = true;
    }
    if (matches) continue;
    throw Error(Reason::kInvalidSpec,
                "there is a condition for {}, which matches none of the selected tables; check its "
                "spelling",
                rule.tables);
  }
}

void TryConditions(Connection& connection, std::span<const Table> tables) {
  for (const Table& table : tables) {
    if (table.where.empty()) continue;
    try {
      connection.Execute(
          fmt::format("SELECT 1 FROM {} t WHERE {} LIMIT 0", table.name.Quoted(), table.where));
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kSqlFailed) throw;
      throw Error(Reason::kInvalidSpec,
                  "the condition on {} is not valid: {}; write its columns bare or as t.column",
                  table.name.Display(), error.what());
    }
  }
}

RowRule ParseRowRuleFlag(std::string_view text) {
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    quoted = quoted != (text[i] == '`');
    if (text[i] == ':' && !quoted)
      return {std::string(text.substr(0, i)), std::string(Trim(text.substr(i + 1)))};
  }
  throw Error(Reason::kInvalidSpec,
              "--table-where takes TABLES:CONDITION, such as 'shop.orders:id > 9', not \"{}\"",
              Abbreviate(text, 200));
}

}  // namespace headroom
