#include "engine/import/index_choice.h"

#include <algorithm>
#include <optional>

#include "engine/base/text.h"
#include "engine/sql/table_parts.h"

namespace headroom {
namespace {

std::optional<PlainIndex> ReadPlainIndex(const Tokens& item) {
  if (item.size() < 5 || !item[0].Is("KEY") || !item[1].IsName() || !item[2].Is("("))
    return std::nullopt;
  PlainIndex index{.name = item[1].Name(), .definition = std::string(Trim(Join(item)))};
  int depth = 1;
  for (size_t at = 3; at < item.size() && depth > 0; ++at) {
    if (depth == 1 && item[at - 1].IsOneOf({"(", ","})) {
      if (!item[at].IsName()) return std::nullopt;
      index.columns.push_back(item[at].Name());
    }
    depth += static_cast<int>(item[at].Is("(")) - static_cast<int>(item[at].Is(")"));
  }
  return index;
}

// Empty for any other item.
std::string FirstColumnOfForeignKey(const Tokens& item) {
  return item.size() > 5 && item[0].Is("CONSTRAINT") && item[2].Is("FOREIGN") ? item[5].Name() : "";
}

}  // namespace

bool PlainIndex::IsOnColumnsOf(const Table& table) const {
  return std::ranges::all_of(
      columns, [&](const std::string& column) { return table.FindColumn(column) != nullptr; });
}

std::vector<PlainIndex> PlainIndexesIn(std::string_view create) {
  std::vector<PlainIndex> indexes;
  const TableParts parts = SplitTable(Tokenize(create));
  for (const Tokens& item : parts.items) {
    if (auto index = ReadPlainIndex(item)) indexes.push_back(std::move(*index));
  }
  return indexes;
}

std::vector<PlainIndex> DeferrableIndexes(std::string_view create, const Table& table) {
  const TableParts parts = SplitTable(Tokenize(create));
  if (!parts.IsInnoDb()) return {};
  std::vector<std::string> constrained(parts.items.size());
  std::ranges::transform(parts.items, constrained.begin(), FirstColumnOfForeignKey);

  std::vector<PlainIndex> last;
  for (const Tokens& item : parts.items) {
    if (item[0].Is("CONSTRAINT")) continue;
    std::optional<PlainIndex> index = ReadPlainIndex(item);
    if (index && index->IsOnColumnsOf(table) &&
        std::ranges::count(constrained, index->columns.front()) == 0) {
      last.push_back(std::move(*index));
    } else {
      last.clear();
    }
  }
  return last;
}

// An entry is the index's columns and the row's key, and a merge writes every entry a second time.
Bytes SortBytes(const std::vector<PlainIndex>& indexes, const Table& table, TableSize size) {
  constexpr Bytes kScalar = 8;
  constexpr Bytes kEntryHeader = 4;
  const auto width = [](const Column& column) {
    return column.kind == ValueKind::kText || column.kind == ValueKind::kBinary
               ? Bytes{column.max_bytes}
               : kScalar;
  };
  Bytes key = table.key.empty() ? kScalar : 0;
  for (const Column& column : table.key) key += width(column);
  Bytes total = 0;
  for (const PlainIndex& index : indexes) {
    Bytes entry = key;
    for (const std::string& name : index.columns) {
      if (const Column* column = table.FindColumn(name)) entry += width(*column);
    }
    total += size.rows * kEntryHeader + std::min(size.rows * entry, size.bytes + size.rows * key);
  }
  return 2 * total;
}

}  // namespace headroom
