#include "engine/extract/chunks/queries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/text.h"
#include "engine/sql/catalog/history.h"

namespace headroom {
namespace {

std::string Stored(const Column& column) { return "t." + QuoteName(column.name); }

std::string Ref(const Column& column) {
  return column.converted ? fmt::format("CONVERT({} USING {})", Stored(column), column.charset)
                          : Stored(column);
}

// An empty member prints as no member does, unless a comma is before it. A SET takes a number that
// is none of its members.
std::string ValueOf(const Column& column) {
  if (column.HidesErrorValue())
    return fmt::format("IF({} + 0 = 0, '{}', {})", Stored(column), kEnumErrorValue, Ref(column));
  if (column.has_empty_element) {
    return fmt::format(
        "IF(FIND_IN_SET('', {0}) AND NOT FIND_IN_SET('', CONCAT({0})), LPAD(CAST({0} AS UNSIGNED), "
        "20, '0'), {1})",
        Stored(column), Ref(column));
  }
  return column.kind == ValueKind::kFloat ? Ref(column) + " * 1e0" : Ref(column);
}

// Unlike CAST, this makes no copy of a text value, and max_allowed_packet does not cut it.
std::string AsBytes(const Column& column) {
  if (column.vector)
    return fmt::format("CAST({} AS BINARY)", Ref(column));  // Nothing else takes one.
  if (column.kind == ValueKind::kBinary) return Ref(column);
  return fmt::format("IFNULL({}, CAST(NULL AS BINARY))", Ref(column));
}

// On MariaDB, a plain SELECT would queue behind a writer that waits for a frozen table.
std::string_view SelectFor(const Table& table) {
  return table.transactional ? "SELECT" : "SELECT HIGH_PRIORITY";
}

std::string From(const Selection& rows, std::string_view hint = "FORCE") {
  const Table& table = rows.table;
  std::string from = table.name.Quoted();
  if (!rows.partition.empty()) from += fmt::format(" PARTITION ({})", QuoteName(rows.partition));
  if (table.with_history) from += kWithHistory;
  if (table.key.empty()) return from + " t";
  if (table.key_index.empty()) return from + " t USE INDEX ()";
  return fmt::format("{} t {} INDEX ({})", from, hint, QuoteName(table.key_index));
}

// No server takes an earlier row that was replaced as soon as it was written, and so never current.
std::string Where(const Selection& rows) {
  const std::vector<Column>& columns = rows.table.columns;
  const std::string was_current =
      rows.table.with_history ? Stored(columns.end()[-2]) + " < " + Stored(columns.back()) : "";
  const std::string condition = rows.And(was_current).condition;
  return condition.empty() ? "" : " WHERE " + condition;
}

std::string FromWhere(const Selection& rows) { return " FROM " + From(rows) + Where(rows); }

// An ENUM sorts by its members' positions, but compares with a string by their text.
std::string KeyValues(const Table& table) {
  std::vector<std::string> values;
  for (const Column& column : table.key)
    values.push_back(column.IsNumbered() ? Ref(column) + " + 0" : ValueOf(column));
  return fmt::to_string(fmt::join(values, ", "));
}

std::string InKeyOrder(const Table& table) {
  std::string order;
  for (const Column& column : table.key) {
    order += (order.empty() ? " ORDER BY " : ", ") + Ref(column);
  }
  return order;
}

// TiDB sends a vector as text, but measures and casts its packed form.
std::string AsSent(const Column& column) {
  return column.vector ? fmt::format("CAST({} AS CHAR)", Ref(column)) : Ref(column);
}

// TiDB's store computes LENGTH itself, but not OCTET_LENGTH.
std::string LengthOf(const Column& column) {
  return fmt::format("IFNULL(LENGTH({}), 0)", Ref(column));
}

std::string Lengths(const Table& table, std::string_view separator) {
  std::vector<std::string> lengths;
  for (const Column& column : table.columns) {
    if (column.large) lengths.push_back(LengthOf(column));
  }
  return lengths.empty() ? "0" : fmt::to_string(fmt::join(lengths, separator));
}

// MySQL and MariaDB scan the whole index for `member > 2`, but not for a list of the later ones.
std::string CompareOne(const Column& column, std::string_view comparison,
                       const std::string& value) {
  if (column.members == 0) return fmt::format("{} {} {}", Ref(column), comparison, value);
  const int64_t bound = ParseInteger(value).value_or(0);
  std::vector<int64_t> members;
  for (int64_t member = 0; member <= column.members; ++member) {
    if (member == bound ? comparison.ends_with('=')
                        : (member < bound) == comparison.starts_with('<')) {
      members.push_back(member);
    }
  }
  return members.empty() ? "FALSE"
                         : fmt::format("{} IN ({})", Ref(column), fmt::join(members, ","));
}

// The comparison is spelled out, because servers scan the whole index for `(a, b) > (1, 2)`.
std::string Compare(const Table& table, const Key& key, std::string_view leading,
                    std::string_view last) {
  std::vector<std::string> alternatives;
  std::string equal_so_far;
  for (size_t i = 0; i < key.size(); ++i) {
    const Column& column = table.key[i];
    alternatives.push_back(equal_so_far +
                           CompareOne(column, i + 1 == key.size() ? last : leading, key[i]));
    equal_so_far += fmt::format("{} = {} AND ", Ref(column), key[i]);
  }
  return fmt::format("({})", fmt::join(alternatives, " OR "));
}

// MySQL scans an index from its start if it covers the query, and a list of members takes in most
// of it or statistics count next to no row. One more column prevents that, but the server reads it
// for each row, so it must be small.
std::string Uncovered(const Table& table) {
  constexpr int64_t kFewRows = 1000;
  const bool has_list = std::ranges::any_of(table.key, &Column::members);
  if (!has_list && table.estimated_rows >= kFewRows) return "";
  const Column* least = nullptr;
  for (const Column& column : table.columns) {
    if (std::ranges::count(table.key, column.name, &Column::name) > 0) continue;
    if (least == nullptr || column.max_bytes < least->max_bytes) least = &column;
  }
  if (least == nullptr || least->max_bytes > 256 * kKiB) return "";
  return fmt::format(", {} IS NULL", Stored(*least));
}

// The column has a name that no unqualified one in a user's condition will share.
std::string NumbersTable(const std::vector<int64_t>& numbers) {
  return fmt::format("(SELECT {} headroom_n{})", numbers.front(),
                     numbers.size() == 1 ? ""
                                         : fmt::format(" UNION ALL SELECT {}",
                                                       fmt::join(numbers.begin() + 1, numbers.end(),
                                                                 " UNION ALL SELECT ")));
}

std::string FirstNumbers(int64_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return NumbersTable(numbers);
}

// The LIMIT keeps the optimizer from merging it, which would print the JSON anew for every slice.
std::string ConvertedRows(const Selection& rows) {
  std::vector<std::string> columns;
  for (const Column& column : rows.table.columns) {
    columns.push_back(fmt::format("{} {}", column.large ? AsBytes(column) : Stored(column),
                                  QuoteName(column.name)));
  }
  return fmt::format("(SELECT {}{} LIMIT 9223372036854775807) t", fmt::join(columns, ", "),
                     FromWhere(rows));
}

}  // namespace

Selection Selection::And(const std::string& other) const {
  return {table, partition,
          condition.empty() || other.empty() ? condition + other : condition + " AND " + other};
}

Selection RowsOf(const Table& table, const Span& span) {
  return {
      table, span.partition,
      span.null_keys ? NullKeyCondition(table) : RangeCondition(table, span.after, span.through)};
}

Key KeyLiterals(const Table& table, std::span<const std::string> values) {
  Key key;
  for (size_t i = 0; i < table.key.size(); ++i) {
    const Column& column = table.key[i];
    const std::string& value = values[i];
    if (column.IsReal() && value.find_first_not_of("0123456789.-+e") == std::string::npos) {
      key.push_back(Contains(value, "e") ? value : value + "e0");  // Otherwise it is a DECIMAL.
    } else if (column.kind == ValueKind::kText && !column.IsNumbered()) {
      // TiDB has no introducer for these two. Bare bytes take the column's character set as well.
      const bool bare = column.charset == "gbk" || column.charset == "gb18030";
      key.push_back(bare ? QuoteBytes(value)
                         : fmt::format("_{} {}", column.charset, QuoteBytes(value)));
    } else if (column.kind == ValueKind::kBinary && !column.IsNumbered()) {
      key.push_back("_binary " + QuoteBytes(value));
    } else {
      // As a string, a large number would be compared as a DOUBLE.
      const bool bare = (column.kind == ValueKind::kNumber || column.IsNumbered()) &&
                        value.find_first_not_of("0123456789.-") == std::string::npos;
      key.push_back(bare ? value : QuoteString(value));
    }
  }
  return key;
}

std::string RangeCondition(const Table& table, const Key& after, const Key& through) {
  std::vector<std::string> bounds;
  for (const Column& column : table.key) {
    if (column.nullable) bounds.push_back(Ref(column) + " IS NOT NULL");
  }
  if (!after.empty()) bounds.push_back(Compare(table, after, ">", ">"));
  if (!through.empty()) bounds.push_back(Compare(table, through, "<", "<="));
  return fmt::to_string(fmt::join(bounds, " AND "));
}

std::string NullKeyCondition(const Table& table) {
  std::vector<std::string> nulls;
  for (const Column& column : table.key) {
    if (column.nullable) nulls.push_back(Ref(column) + " IS NULL");
  }
  return fmt::format("({})", fmt::join(nulls, " OR "));
}

std::string FromCondition(const Table& table, const Key& first) {
  return Compare(table, first, ">", ">=");
}

std::string KeyCondition(const Table& table, const Key& key) {
  std::vector<std::string> equalities;
  for (size_t i = 0; i < key.size(); ++i) equalities.push_back(Ref(table.key[i]) + " = " + key[i]);
  return fmt::to_string(fmt::join(equalities, " AND "));
}

std::string WidthCondition(const Table& table, std::string_view comparison, Bytes bytes) {
  return fmt::format("{} {} {}", Lengths(table, " + "), comparison, bytes);
}

// One more than the largest integer is an error. LENGTH prints a JSON document, so its stored size
// is asked first. No stored byte prints as more than the six of \u0001.
std::string NarrowGuard(const Table& table, Bytes bytes, bool has_json_storage_size) {
  std::string is_wide = WidthCondition(table, ">", bytes);
  if (has_json_storage_size && SlicesNeedConversion(table)) {
    std::vector<std::string> bounds;
    for (const Column& column : table.columns) {
      if (column.kind == ValueKind::kJson) {
        bounds.push_back(fmt::format("IFNULL(8 * JSON_STORAGE_SIZE({}), 0)", Ref(column)));
      } else if (column.large) {
        bounds.push_back(LengthOf(column));
      }
    }
    is_wide = fmt::format("{} > {} AND {}", fmt::join(bounds, " + "), bytes, is_wide);
  }
  return fmt::format("~0 + ({}) > 0", is_wide);
}

std::string KeysQuery(const Selection& rows, int64_t count) {
  return fmt::format("SELECT {}{}{} LIMIT {}", KeyValues(rows.table), FromWhere(rows),
                     InKeyOrder(rows.table), count);
}

std::string LastKeyQuery(const Selection& rows) {
  return fmt::format("SELECT {}{} ORDER BY {} DESC LIMIT 1", KeyValues(rows.table), FromWhere(rows),
                     Ref(rows.table.key[0]));
}

std::string SampledKeysQuery(const Selection& rows, std::string_view sample) {
  return fmt::format("SELECT {} FROM {} {}{}", KeyValues(rows.table), From(rows), sample,
                     InKeyOrder(rows.table));
}

std::string CountQuery(const Selection& rows) { return "SELECT COUNT(*)" + FromWhere(rows); }

// MySQL makes no estimate for an index that is forced.
std::string EstimateQuery(const Selection& rows) {
  return "EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM " + From(rows, "USE") + Where(rows);
}

std::string RowBytesQuery(const Selection& rows) {
  std::string bytes = "0";
  for (const Column& column : rows.table.columns)
    bytes += " + " + (column.large ? "512" : LengthOf(column));
  return fmt::format("SELECT CAST(AVG(n) AS SIGNED) FROM (SELECT {} n{} LIMIT 64) first_rows",
                     bytes, FromWhere(rows));
}

std::string BoundaryQuery(const Selection& rows, int64_t count, bool streams_rows) {
  return fmt::format("SELECT {}{}{}{} LIMIT 2 OFFSET {}", KeyValues(rows.table),
                     streams_rows ? Uncovered(rows.table) : "", FromWhere(rows),
                     InKeyOrder(rows.table), count - 1);
}

std::string ProbeQuery(const Selection& rows, int64_t count) {
  return fmt::format("SELECT {}, {}{}{} LIMIT {}", KeyValues(rows.table), Lengths(rows.table, ", "),
                     FromWhere(rows), InKeyOrder(rows.table), count);
}

std::string LengthsQuery(const Selection& rows) {
  return fmt::format("{} {}{}", SelectFor(rows.table), Lengths(rows.table, ", "), FromWhere(rows));
}

std::string TotalsQuery(const Selection& rows) {
  std::string bytes = "0";
  for (const Column& column : rows.table.columns) {
    if (column.large || column.max_bytes > 256) bytes += " + " + LengthOf(column);
  }
  return fmt::format("SELECT COUNT(*), SUM({}), MAX({}){}", bytes, Lengths(rows.table, " + "),
                     FromWhere(rows));
}

std::string OneRowTotalsQuery(const Selection& rows) {
  return fmt::format("SELECT n, n * w, w FROM (SELECT COUNT(*) n, MAX({}) w{}) totals",
                     Lengths(rows.table, " + "), FromWhere(rows));
}

std::string RowsQuery(const Selection& rows, bool with_key) {
  std::vector<std::string> values;
  for (const Column& column : rows.table.columns) values.push_back(ValueOf(column));
  if (values.empty()) values.emplace_back("1");
  if (with_key) values.push_back(KeyValues(rows.table));
  return fmt::format("{} {}{}{}", SelectFor(rows.table), fmt::join(values, ", "), FromWhere(rows),
                     InKeyOrder(rows.table));
}

// Joins each row with its large columns (c) and two digits of the slice's number (h, l), which
// keeps the statement short for any length. There is no ORDER BY, which would sort the slices.
std::string SlicesQuery(const Selection& rows, Bytes longest_value, Bytes slice_bytes) {
  const Table& table = rows.table;
  const bool converted = SlicesNeedConversion(table);
  const int64_t slices = longest_value / slice_bytes + 1;
  const auto radix = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(slices))));
  const std::string number = fmt::format("(h.headroom_n * {} + l.headroom_n)", radix);

  std::vector<int64_t> large_columns;
  std::string length = "CASE c.headroom_n";
  std::string slice = "CASE c.headroom_n";
  std::string small_columns;
  for (int64_t i = 0; i < std::ssize(table.columns); ++i) {
    const Column& column = table.columns[i];
    if (!column.large) {
      small_columns += ", " + ValueOf(column);
      continue;
    }
    large_columns.push_back(i);
    length +=
        fmt::format(" WHEN {} THEN OCTET_LENGTH({})", i, converted ? Stored(column) : Ref(column));
    slice +=
        fmt::format(" WHEN {} THEN SUBSTRING({}, {} * {} + 1, {})", i,
                    converted ? Stored(column) : AsBytes(column), number, slice_bytes, slice_bytes);
  }
  return fmt::format(
      "{select} c.headroom_n, {number}, {length} END, {slice} END{small} FROM {rows} STRAIGHT_JOIN "
      "{columns} "
      "c "
      "STRAIGHT_JOIN {digits} h ON h.headroom_n * {stride} <= IFNULL({length} END, 0) "
      "STRAIGHT_JOIN {digits} l ON {number} * {size} <= IFNULL({length} END, 0){where}",
      fmt::arg("select", SelectFor(table)), fmt::arg("number", number), fmt::arg("length", length),
      fmt::arg("slice", slice), fmt::arg("small", small_columns),
      fmt::arg("rows", converted ? ConvertedRows(rows) : From(rows)),
      fmt::arg("columns", NumbersTable(large_columns)), fmt::arg("digits", FirstNumbers(radix)),
      fmt::arg("stride", radix * slice_bytes), fmt::arg("size", slice_bytes),
      fmt::arg("where", converted ? "" : Where(rows)));
}

bool SlicesNeedConversion(const Table& table) {
  return std::ranges::any_of(table.columns,
                             [](const Column& column) { return column.kind == ValueKind::kJson; });
}

std::string OutlineQuery(const Selection& rows) {
  std::string values = KeyValues(rows.table);
  for (const Column& column : rows.table.columns) {
    values += ", " + (column.large ? fmt::format("LENGTH({})", AsSent(column)) : ValueOf(column));
  }
  return fmt::format("SELECT {}{}{} LIMIT 1", values, FromWhere(rows), InKeyOrder(rows.table));
}

std::string ValueQuery(const Selection& row, const Column& column) {
  return fmt::format("SELECT CAST({} AS BINARY){}", AsSent(column), FromWhere(row));
}

}  // namespace headroom
