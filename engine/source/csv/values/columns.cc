#include "engine/source/csv/values/columns.h"

#include <re2/re2.h>

#include <map>

#include "engine/base/text.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom::csv {
namespace {

struct Known {
  Type type;
  int64_t size = 0;  // In bits for an integer, and in bytes for text.
};

Known Lookup(const std::string& type) {
  using enum Type;
  static const std::map<std::string, Known> kTypes = {
      {"tinyint", {kInteger, 8}},
      {"smallint", {kInteger, 16}},
      {"mediumint", {kInteger, 24}},
      {"int", {kInteger, 32}},
      {"bigint", {kInteger, 64}},
      {"bit", {kBit}},
      {"year", {kYear}},
      {"decimal", {kDecimal}},
      {"float", {kFloat}},
      {"double", {kDouble}},
      {"date", {kDate}},
      {"datetime", {kDateTime}},
      {"timestamp", {kTimestamp}},
      {"time", {kTime}},
      {"enum", {kEnum}},
      {"set", {kSet}},
      {"char", {kText}},
      {"varchar", {kText}},
      {"binary", {kText}},
      {"varbinary", {kText}},
      {"tinytext", {kText, 0xFF}},
      {"tinyblob", {kText, 0xFF}},
      {"text", {kText, 0xFFFF}},
      {"blob", {kText, 0xFFFF}},
      {"mediumtext", {kText, 0xFF'FFFF}},
      {"mediumblob", {kText, 0xFF'FFFF}},
      {"longtext", {kText, 0xFFFF'FFFF}},
      {"longblob", {kText, 0xFFFF'FFFF}},
  };
  const auto found = kTypes.find(type);
  return found == kTypes.end() ? Known{kOpaque} : found->second;
}

}  // namespace

TargetColumn ColumnOfType(std::string_view name, std::string_view declared,
                          std::string_view collation) {
  static const RE2 kType(R"(^(\w+)\(?(\d*),?(\d*))", RE2::Latin1);
  const std::string whole(declared);
  std::string type;
  std::string first;
  std::string second;
  RE2::PartialMatch(whole, kType, &type, &first, &second);
  const Known known = Lookup(ToLower(type));
  const int size = static_cast<int>(ParseInteger(first).value_or(0));

  TargetColumn column{.name = std::string(name), .declared = Abbreviate(whole, 80)};
  column.type = known.type;
  if (column.IsNumber()) {
    column.digits = known.type == Type::kInteger ? static_cast<int>(known.size) : size;
    column.scale = static_cast<int>(ParseInteger(second).value_or(0));
    column.is_unsigned = Contains(whole, "unsigned") || known.type == Type::kBit;
    if (!second.empty()) column.type = Type::kDecimal;
  } else if (known.type == Type::kText) {
    column.longest = known.size > 0 ? known.size : size;
    // In a character set other than UTF-8, all we know is that a character takes a byte or more.
    column.counts_characters =
        type.ends_with("char") || (type.ends_with("text") && !collation.starts_with("utf8"));
  } else if (known.type == Type::kEnum || known.type == Type::kSet) {
    column.members = MembersOf(whole);
  } else {
    column.scale = size;
  }
  return column;
}

}  // namespace headroom::csv
