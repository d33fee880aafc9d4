#include "engine/load/plan/index_choice.h"

#include <algorithm>
#include <optional>

#include "engine/base/text.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

// `item` is as between the parentheses of a CREATE TABLE.
std::optional<Index> ReadIndex(const Tokens& item) {
  const auto open = std::ranges::find(item, "(", &Token::text);
  const auto has = [&](std::initializer_list<std::string_view> words) {
    return std::any_of(item.begin(), open,
                       [&](const Token& token) { return token.IsOneOf(words); });
  };
  if (open == item.end() || StartsColumn(item[0]) || has({"FOREIGN", "CHECK"}) ||
      !has({"KEY", "INDEX", "UNIQUE", "FULLTEXT", "SPATIAL"})) {
    return std::nullopt;
  }
  Index index{.name = has({"PRIMARY"}) ? "PRIMARY" : std::prev(open)->Name(),
              .definition = std::string(Trim(Join(item))),
              .unique = has({"UNIQUE", "PRIMARY"}),
              .fulltext = has({"FULLTEXT"})};
  int depth = 1;
  for (auto token = open + 1; token != item.end() && depth > 0; ++token) {
    if (depth == 1 && std::prev(token)->IsOneOf({"(", ","})) {
      if (!token->IsName()) return std::nullopt;
      index.columns.push_back(token->Name());
    }
    depth += static_cast<int>(token->Is("(")) - static_cast<int>(token->Is(")"));
  }
  return index;
}

// `item` is as a server prints it.
std::optional<Index> ReadPlainIndex(const Tokens& item) {
  if (item.size() < 5 || !item[0].Is("KEY") || !item[1].IsName() || !item[2].Is("("))
    return std::nullopt;
  return ReadIndex(item);
}

// Returns the clauses of an ALTER TABLE that start at that token.
std::vector<Tokens> SplitClauses(const Tokens& statement, size_t at) {
  std::vector<Tokens> clauses(1);
  for (int depth = 0; at + 1 < statement.size(); ++at) {
    const Token& token = statement[at];
    depth += static_cast<int>(token.Is("(")) - static_cast<int>(token.Is(")"));
    if (depth == 0 && token.Is(",")) {
      clauses.emplace_back();
    } else {
      clauses.back().push_back(token);
    }
  }
  return clauses;
}

// Returns "" for an item that is no foreign key.
std::string FirstColumnOfForeignKey(const Tokens& item) {
  return item.size() > 5 && item[0].Is("CONSTRAINT") && item[2].Is("FOREIGN") ? item[5].Name() : "";
}

}  // namespace

bool Index::IsOnColumnsOf(const Table& table) const {
  return std::ranges::all_of(
      columns, [&](const std::string& column) { return table.FindColumn(column) != nullptr; });
}

std::vector<Index> PlainIndexesIn(std::string_view create) {
  std::vector<Index> indexes;
  const TableParts parts = SplitTable(Tokenize(create));
  for (const Tokens& item : parts.items) {
    if (auto index = ReadPlainIndex(item)) indexes.push_back(std::move(*index));
  }
  return indexes;
}

std::vector<Index> DeferrableIndexes(std::string_view create, const Table& table) {
  const TableParts parts = SplitTable(Tokenize(create));
  if (!parts.IsInnoDb()) return {};
  std::vector<std::string> constrained(parts.items.size());
  std::ranges::transform(parts.items, constrained.begin(), FirstColumnOfForeignKey);

  std::vector<Index> last;
  for (const Tokens& item : parts.items) {
    if (item[0].Is("CONSTRAINT")) continue;
    std::optional<Index> index = ReadPlainIndex(item);
    if (index && index->IsOnColumnsOf(table) &&
        std::ranges::count(constrained, index->columns.front()) == 0) {
      last.push_back(std::move(*index));
    } else {
      last.clear();
    }
  }
  return last;
}

// A definition is run in place of the statement only where no comment or option could be lost.
AddedIndexes IndexesAddedBy(const Tokens& statement, size_t name_at) {
  const size_t after_name = name_at + 2 * PathAt(statement, name_at).size() - 1;
  std::vector<Tokens> clauses = SplitClauses(statement, after_name);
  if (statement[0].Is("CREATE")) {
    // CREATE UNIQUE INDEX i ON t (c) is read as ADD UNIQUE INDEX i (c).
    Tokens& clause = clauses.front();
    clause.insert(clause.begin(), statement.begin(),
                  statement.begin() + static_cast<std::ptrdiff_t>(name_at) - 1);
    clause.front().text = "ADD";
  }
  AddedIndexes added{.is_all = std::ranges::none_of(statement, [](const Token& token) {
                       return !Trim(token.space).empty() ||
                              token.IsOneOf({"ALGORITHM", "LOCK", "IF", "OR", "WAIT", "NOWAIT",
                                             "PARTITION", "IGNORE", "ONLINE"});
                     })};
  for (Tokens& clause : clauses) {
    const bool adds = clause.size() > 2 && clause.front().Is("ADD");
    if (adds) clause.erase(clause.begin());
    const std::optional<Index> index = adds ? ReadIndex(clause) : std::nullopt;
    if (index) added.indexes.push_back(*index);
    added.is_all = added.is_all && index;
  }
  return added;
}

// An entry is the index's columns and the row's key.
std::vector<IndexSize> SizesOf(const std::vector<Index>& indexes, const Table& table) {
  constexpr Bytes kScalar = 8;
  const auto width = [](const Column& column) {
    return column.kind == ValueKind::kText || column.kind == ValueKind::kBinary
               ? Bytes{column.max_bytes}
               : kScalar;
  };
  Bytes key = table.key.empty() ? kScalar : 0;
  for (const Column& column : table.key) key += width(column);
  std::vector<IndexSize> sizes;
  for (const Index& index : indexes) {
    const std::vector<std::string> names =
        index.name == "PRIMARY" ? table.ColumnNames() : index.columns;
    IndexSize& size = sizes.emplace_back(
        IndexSize{.fields = static_cast<int>(names.size() + std::max<size_t>(table.key.size(), 1)),
                  .entry_bytes = key,
                  .key_bytes = key,
                  .fulltext = index.fulltext});
    for (const std::string& name : names) {
      if (const Column* column = table.FindColumn(name)) size.entry_bytes += width(*column);
    }
  }
  return sizes;
}

}  // namespace headroom
