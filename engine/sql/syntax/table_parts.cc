#include "engine/sql/syntax/table_parts.h"

#include <algorithm>
#include <utility>

#include "engine/base/text.h"

namespace headroom {
namespace {

int32_t NumberAt(const Tokens& tokens, size_t at) {
  const int64_t number = at < tokens.size() ? ParseInteger(tokens[at].text).value_or(0) : 0;
  return static_cast<int32_t>(std::min<int64_t>(number, UINT16_MAX));
}

int32_t LengthFrom(const Tokens& item, Tokens::const_iterator first) {
  size_t length = 0;
  for (; first != item.end(); ++first) length += first->text.size();
  return static_cast<int32_t>(length);
}

void AddColumn(const Tokens& item, TableShape& shape) {
  ++shape.columns;
  if (item[1].IsOneOf({"CHAR", "VARCHAR"})) shape.record_bytes += 4 * NumberAt(item, 3);
  if (item[1].IsOneOf({"BINARY", "VARBINARY"})) shape.record_bytes += NumberAt(item, 3);
  if (item[1].IsOneOf({"ENUM", "SET"})) shape.member_bytes += LengthFrom(item, item.begin());
}

int32_t CountPartitions(const Tokens& options) {
  int32_t counted = 0;
  int32_t each = 1;
  int32_t listed = 0;
  int32_t listed_below = 0;
  for (size_t at = 0; at + 1 < options.size(); ++at) {
    if (options[at].Is("PARTITIONS")) counted = NumberAt(options, at + 1);
    if (options[at].Is("SUBPARTITIONS")) each = NumberAt(options, at + 1);
    if (options[at + 1].Is("BY")) continue;
    listed += options[at].Is("PARTITION") ? 1 : 0;
    listed_below += options[at].Is("SUBPARTITION") ? 1 : 0;
  }
  constexpr int64_t kMost = 8192;
  return std::max(listed_below,
                  static_cast<int32_t>(std::min(int64_t{std::max(counted, listed)} * each, kMost)));
}

}  // namespace

std::set<std::string> TableParts::NamesOfItems() const {
  std::set<std::string> names;
  for (const Tokens& item : items) {
    if (item.size() < 3 || item[0].Is("CONSTRAINT")) continue;
    const auto name = std::ranges::find_if(item, [](const Token& token) {
      return token.kind == Token::Kind::kQuotedName || token.Is("(");
    });
    if (name != item.end() && name->IsName()) names.insert(ToLower(name->Name()));
  }
  return names;
}

TableParts SplitTable(Tokens tokens) {
  TableParts parts;
  int depth = 0;
  for (Token& token : tokens) {
    depth -= token.Is(")") ? 1 : 0;
    const bool opens_item =
        parts.tail.empty() && (depth == 0 ? token.Is("(") : depth == 1 && token.Is(","));
    const bool inside = depth > 0 && parts.tail.empty();
    depth += token.Is("(") ? 1 : 0;
    if (opens_item) {
      if (inside) parts.items.back().push_back({.space = token.space});
      parts.items.emplace_back();
    } else {
      (inside                ? parts.items.back()
       : parts.items.empty() ? parts.head
                             : parts.tail)
          .push_back(std::move(token));
    }
  }
  // The end of a versioned comment in the last item stands before the parenthesis.
  if (!parts.items.empty() && !parts.tail.empty()) {
    std::string& space = parts.tail.front().space;
    const size_t newline = std::min(space.rfind('\n'), space.size());
    parts.items.back().push_back({.space = space.substr(0, newline)});
    space.erase(0, newline);
  }
  return parts;
}

TableParts ColumnsAndOptions(const Tokens& create) {
  TableParts parts = SplitTable(create);
  std::erase_if(parts.items,
                [](const Tokens& item) { return item.size() < 3 || !StartsColumn(item[0]); });
  return parts;
}

TableShape ShapeOf(const TableParts& table, Bytes data_bytes) {
  TableShape shape{.partitions = CountPartitions(table.tail), .added_bytes = data_bytes};
  for (const Tokens& item : table.items) {
    if (item.size() < 3) continue;
    const auto expression = std::ranges::find_if(item, [](const Token& token) {
      return token.IsOneOf({"AS", "CHECK"});
    });
    shape.expression_bytes += LengthFrom(item, expression);
    if (StartsColumn(item[0])) {
      AddColumn(item, shape);
    } else if (expression == item.end()) {
      shape.index_parts += 1 + static_cast<int32_t>(std::ranges::count(item, ",", &Token::text));
    }
    if (item[0].Is("FULLTEXT")) ++shape.fulltext_indexes;
  }
  return shape;
}

}  // namespace headroom
