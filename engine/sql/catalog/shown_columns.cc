#include "engine/sql/catalog/shown_columns.h"

#include <re2/re2.h>

#include "engine/base/text.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {

// The result's columns are the name, type, collation, nullability, key, default and extras.
std::vector<ShownColumn> ShowColumns(Connection& connection, const TableName& table) {
  std::vector<ShownColumn> columns;
  connection.Query("SHOW FULL COLUMNS FROM " + table.Quoted(), [&](const Row& row) {
    columns.push_back(
        {.name = std::string(row[0]),
         .type = std::string(row[1]),
         .collation = std::string(row[2]),
         .nullable = row[3] == "YES",
         .in_primary_key = row[4] == "PRI",
         .has_default = !row.IsNull(5),
         .auto_increment = Contains(row[6], "auto_increment"),
         .generated = Contains(row[6], "VIRTUAL GENERATED") || Contains(row[6], "STORED GENERATED"),
         .invisible = Contains(row[6], "INVISIBLE")});
  });
  return columns;
}

std::optional<std::vector<ShownColumn>> PlainColumnsIn(const Tokens& create) {
  if (!HasWord(create, {"PRIMARY"}) ||
      HasWord(create, {"AS", "LIKE", "SELECT", "ENUM", "SERIAL", "INVISIBLE", "SYSTEM", "PERIOD"}))
    return std::nullopt;
  std::vector<ShownColumn> columns;
  for (const Tokens& item : ColumnsAndOptions(create).items) {
    columns.push_back({.name = item[0].Name(),
                       .type = ToLower(item[1].text),
                       .auto_increment = HasWord(item, {"AUTO_INCREMENT"})});
  }
  return columns;
}

Column DescribeShown(const ShownColumn& shown) {
  std::string type;
  std::string length;
  static const RE2 kType(R"(^(\w+)\(?(\d*))");
  RE2::PartialMatch(shown.type, kType, &type, &length);
  const std::string charset = shown.collation.substr(0, shown.collation.find('_'));
  Column column = DescribeColumn(
      shown.name, type, ParseInteger(length).value_or(0) * (charset == "utf8mb4" ? 4 : 1), charset);
  column.auto_increment = shown.auto_increment;
  column.warns_on_empty = column.enumeration && !RE2::PartialMatch(shown.type, "[(,]''[,)]");
  return column;
}

void AddShown(Table& table, const ShownColumn& shown) {
  table.columns.push_back(DescribeShown(shown));
  table.NoteFloatLimit(shown.name, shown.type);
}

}  // namespace headroom
