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
  const Tokens head(item.begin(), open);
  if (open == item.end() || StartsColumn(item[0]) || HasWord(head, {"FOREIGN", "CHECK"}) ||
      !HasWord(head, {"KEY", "INDEX", "UNIQUE", "FULLTEXT", "SPATIAL"})) {
    return std::nullopt;
  }
  Index index{.name = HasWord(head, {"PRIMARY"}) ? "PRIMARY" : std::prev(open)->Name(),
              .definition = std::string(Trim(Join(item))),
              .unique = HasWord(head, {"UNIQUE", "PRIMARY"}),
              .fulltext = HasWord(head, {"FULLTEXT"})};
  int depth = 1;
  for (auto token = open + 1; token != item.end() && depth > 0; ++token) {
    if (depth == 1 && std::prev(token)->IsOneOf({"(", ","})) {
      if (!token->IsName()) return std::nullopt;
      index.columns.push_back(token->Name());
    }
    depth += token->Nesting();
  }
  return index;
}

// `item` is as a server prints it, here and in the next function.
std::optional<Index> ReadSecondaryIndex(const Tokens& item) {
  const size_t key = item[0].Is("UNIQUE") ? 1 : 0;
  if (item.size() < key + 5 || !item[key].Is("KEY") || !item[key + 1].IsName() ||
      !item[key + 2].Is("("))
    return std::nullopt;
  return ReadIndex(item);
}

// Only its first column is listed.
std::optional<Index> ReadForeignKey(const Tokens& item) {
  if (item.size() <= 5 || !item[0].Is("CONSTRAINT") || !item[2].Is("FOREIGN")) return std::nullopt;
  return Index{item[1].Name(), {item[5].Name()}, std::string(Trim(Join(item)))};
}

// Returns the clauses of an ALTER TABLE that start at that token.
std::vector<Tokens> SplitClauses(const Tokens& statement, size_t at) {
  std::vector<Tokens> clauses(1);
  for (int depth = 0; at + 1 < statement.size(); ++at) {
    const Token& token = statement[at];
    depth += token.Nesting();
    if (depth == 0 && token.Is(",")) {
      clauses.emplace_back();
    } else {
      clauses.back().push_back(token);
    }
  }
  return clauses;
}

// Without a primary key, a unique one may hold the rows.
bool MayDefer(const Index& index, const Table& table, const DeferralRules& rules,
              bool has_primary_key) {
  return index.IsOnColumnsOf(table) && !table.FindColumn(index.columns.front())->auto_increment &&
         !rules.referenced.contains(ToLower(index.columns.front())) &&
         (!index.unique || (rules.takes_unique && has_primary_key));
}

}  // namespace

bool Index::IsOnColumnsOf(const Table& table) const {
  return std::ranges::all_of(
      columns, [&](const std::string& column) { return table.FindColumn(column) != nullptr; });
}

SecondaryKeys KeysIn(std::string_view create) {
  SecondaryKeys keys;
  const TableParts parts = SplitTable(Tokenize(create));
  for (const Tokens& item : parts.items) {
    if (auto index = ReadSecondaryIndex(item)) keys.indexes.push_back(std::move(*index));
    if (auto key = ReadForeignKey(item)) keys.foreign_keys.push_back(std::move(*key));
  }
  return keys;
}

SecondaryKeys DeferrableKeys(std::string_view create, const Table& table,
                             const DeferralRules& rules) {
  const TableParts parts = SplitTable(Tokenize(create));
  if (!parts.IsInnoDb()) return {};
  SecondaryKeys keys{.foreign_keys = KeysIn(create).foreign_keys};
  bool has_primary_key = false;
  for (const Tokens& item : parts.items) {
    if (item[0].Is("CONSTRAINT")) continue;
    has_primary_key = has_primary_key || item[0].Is("PRIMARY");
    std::optional<Index> index = ReadSecondaryIndex(item);
    if (index && MayDefer(*index, table, rules, has_primary_key)) {
      keys.indexes.push_back(std::move(*index));
    } else {
      keys.indexes.clear();
    }
  }
  std::erase_if(keys.foreign_keys, [&](const Index& key) {
    return std::ranges::none_of(keys.indexes, [&](const Index& index) {
      return EqualsIgnoringCase(index.columns.front(), key.columns.front());
    });
  });
  return keys;
}

std::vector<std::vector<Index>> GroupToFit(
    const std::vector<Index>& indexes, const std::function<bool(const std::vector<Index>&)>& fits) {
  std::vector<std::vector<Index>> groups;
  for (const Index& index : indexes) {
    if (!groups.empty()) {
      groups.back().push_back(index);
      if (fits(groups.back())) continue;
      groups.back().pop_back();
    }
    groups.push_back({index});
  }
  return groups;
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
