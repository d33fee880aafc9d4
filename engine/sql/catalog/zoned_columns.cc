#include "engine/sql/catalog/zoned_columns.h"

#include <algorithm>
#include <set>

#include "engine/sql/catalog/catalog.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

constexpr int kSampleRows = 100'000;

// Returns the parentheses that open at `open`, with all that is in them.
Tokens Enclosed(const Tokens& tokens, Tokens::const_iterator open) {
  auto end = open;
  for (int depth = 0; end != tokens.end() && (depth > 0 || end == open); ++end)
    depth += end->Nesting();
  return {open, end};
}

// Storing a value converts it to the column's type.
std::string AsStored(const Tokens& column, const std::string& value) {
  const Token& type = column[1];
  const std::string size = column[2].Is("(") ? Join(Enclosed(column, column.begin() + 2)) : "";
  if (type.IsOneOf({"date", "time", "datetime", "timestamp", "decimal"}))
    return fmt::format("CAST({} AS {}{})", value, type.Is("timestamp") ? "datetime" : type.text,
                       size);
  return type.text.ends_with("int") ? fmt::format("ROUND({} + 0)", value) : value;
}

}  // namespace

std::vector<std::string> FindZonedColumns(Connection& connection, const TableName& table) try {
  std::set<std::string> zoned;  // They are in lower case.
  const auto is_zoned = [&](const Token& token) {
    return token.IsName() && zoned.contains(ToLower(token.Name()));
  };
  const TableParts parts = ColumnsAndOptions(Tokenize(ShowCreateTable(connection, table)));
  for (const Tokens& column : parts.items) {
    if (column[1].Is("timestamp")) zoned.insert(ToLower(column[0].Name()));
  }
  std::vector<std::string> differing;
  for (const Tokens& column : parts.items) {
    const auto as = std::ranges::find(column, "AS", &Token::text);
    if (as == column.end() || !as[1].Is("(")) continue;
    const Tokens expression = Enclosed(column, as + 1);
    if (std::ranges::none_of(expression, is_zoned)) continue;
    zoned.insert(ToLower(column[0].Name()));
    // A FLOAT equals no result of an expression, and its cast is not on every server.
    if (!HasWord(column, {"STORED"}) || column[1].Is("float")) continue;
    const std::string query = fmt::format(
        "SELECT COUNT(*) FROM (SELECT {} <=> {} AS same FROM {} LIMIT {}) s WHERE NOT same",
        column[0].text, AsStored(column, Join(expression)), table.Quoted(), kSampleRows);
    if (connection.Integer(query) > 0) differing.push_back(column[0].Name());
  }
  return differing;
} catch (const SqlError& error) {
  // The account may lack the column, and an old server may not take an expression as it prints it.
  if (error.reason() != Reason::kAccessDenied && error.reason() != Reason::kSqlFailed) throw;
  return {};
}

}  // namespace headroom
