#include "engine/sql/catalog/table.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <limits>

#include "engine/base/text.h"

namespace headroom {

Column DescribeColumn(std::string_view name, std::string_view data_type, Bytes octet_length,
                      std::string_view charset) {
  constexpr Bytes kUnbounded = std::numeric_limits<uint32_t>::max();
  constexpr Bytes kLongestScalar = 67;  // DECIMAL(65,30)
  const std::string type = ToLower(data_type);
  const auto is = [&](std::initializer_list<std::string_view> types) {
    return std::ranges::find(types, type) != types.end();
  };

  Column column{.name = std::string(name)};
  Bytes max_bytes = kLongestScalar;
  if (is({"tinyint", "smallint", "mediumint", "int", "bigint", "decimal"})) {
    column.kind = ValueKind::kNumber;
    column.orderable = true;
    column.integer = type != "decimal";
  } else if (is({"double", "float"})) {
    column.kind = type == "float" ? ValueKind::kFloat : ValueKind::kNumber;
    max_bytes = 256;  // DOUBLE(255,30)
  } else if (is({"date", "datetime", "timestamp", "time", "year"})) {
    column.kind = ValueKind::kTemporal;
    column.orderable = true;
  } else if (is({"uuid", "inet4", "inet6"})) {
    column.kind = ValueKind::kSpelled;
    column.orderable = true;
  } else if (type == "bit") {
    column.kind = ValueKind::kBinary;
    column.bits = true;
  } else {
    // Geometry, and any type that is newer than this list, is bytes of unknown length.
    column.kind = charset.empty() || charset == "binary" ? ValueKind::kBinary : ValueKind::kText;
    if (type == "json") column.kind = ValueKind::kJson;
    if (column.kind == ValueKind::kText) column.charset = charset;
    column.orderable = is({"char", "varchar", "binary", "varbinary"});
    column.enumeration = type == "enum";
    column.vector = type == "vector";
    column.large = !column.orderable && !is({"enum", "set"});
    max_bytes = column.large && octet_length == 0 ? kUnbounded : octet_length;
  }
  column.max_bytes = static_cast<uint32_t>(std::min(max_bytes, kUnbounded));
  return column;
}

bool IsGeometryType(std::string_view data_type) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring",
       "multipolygon", "geomcollection", "geometrycollection"});
  return std::ranges::count(kTypes, data_type) > 0;
}

bool ExceedsUtf8mb3(std::string_view charset) {
  return charset == "utf8mb4" || charset == "binary" || charset == "gb18030" ||
         charset == "utf32" || charset.starts_with("utf16");
}

Bytes Table::MaxRowBytes() const {
  Bytes total = 0;
  for (const Column& column : columns) total += column.max_bytes;
  return total;
}

bool Table::KeyIsNullable() const { return std::ranges::any_of(key, &Column::nullable); }

bool Table::KeyIsMasked() const {
  return !masks.empty() && std::ranges::any_of(key, [&](const Column& part) {
    const Column* column = FindColumn(part.name);
    return column != nullptr && masks[column - columns.data()].kind != MaskKind::kKeep;
  });
}

void Table::ForgetKey() {
  key.clear();
  key_index.clear();
  partitions.clear();
}

std::vector<std::string> Table::ColumnNames() const {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

const Column* Table::FindColumn(std::string_view column_name) const {
  const auto found = std::ranges::find_if(
      columns, [&](const Column& column) { return EqualsIgnoringCase(column.name, column_name); });
  return found == columns.end() ? nullptr : &*found;
}

std::vector<TableShape> ShapesOf(const std::vector<Table>& tables) {
  std::vector<TableShape> shapes(tables.size());
  std::ranges::transform(tables, shapes.begin(), &Table::shape);
  return shapes;
}

void Table::NoteFloatLimit(const std::string& column, std::string_view declared) {
  static const RE2 kScaled(R"(^float\((\d+),(\d+)\))");
  int digits = 0;
  int scale = 0;
  if (!RE2::PartialMatch({declared.data(), declared.size()}, kScaled, &digits, &scale)) return;
  const double limit = std::pow(10.0, digits - scale) - std::pow(10.0, -scale);
  if (limit < std::numeric_limits<float>::max() && static_cast<float>(limit) > limit)
    float_limits.emplace_back(column, limit);
}

}  // namespace headroom
