#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/options.h"
#include "engine/base/units.h"
#include "engine/sizing/table_costs.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// How a column's values are read and written.
enum class ValueKind : uint8_t {
  kNumber,
  kFloat,  // The server prints six digits of a FLOAT, so it is read as a DOUBLE.
  kTemporal,
  kText,  // Bytes in the column's own character set.
  kBinary,
  kJson,     // MySQL's binary JSON, which is parsed from and printed as UTF-8.
  kSpelled,  // UUID and INET6, which take a binary string for their packed form.
};

struct Column {
  std::string name;
  std::string charset;     // The character set of a kText column.
  uint32_t max_bytes = 0;  // The size of the longest value as the server sends it.
  // The number of an ENUM's members, if the server scans a range of them only when they are listed.
  uint16_t members = 0;
  ValueKind kind = ValueKind::kText;
  bool nullable = false;   // This is known only for a key's columns.
  bool converted = false;  // It is stored in another character set, and read as `charset`.
  bool large = false;      // It has a TEXT, BLOB, JSON or geometry type.
  bool orderable = false;  // Comparing with a literal follows the index's order.
  bool integer = false;
  bool enumeration = false;
  bool bits = false;
  bool vector = false;
  bool unique = false;  // The column is unique on its own.
  bool auto_increment = false;
  // It can hold "", which it takes only with a warning: an ENUM with no such member as its error
  // value, and a geometry that is NOT NULL in place of NULL.
  bool warns_on_empty = false;
  bool has_empty_element = false;  // It is a SET with an empty member.

  // A new member must also go into a shard's share, in engine/extract/spread/share.cc.
  bool operator==(const Column&) const = default;

  bool IsReal() const {
    return kind == ValueKind::kFloat || (kind == ValueKind::kNumber && !orderable);
  }
  // Returns whether it is an ENUM whose empty member prints as its error value does.
  bool HidesErrorValue() const { return enumeration && !warns_on_empty; }
  // Returns whether the column sorts by a number that it does not print.
  bool IsNumbered() const { return enumeration || bits; }
};

// A dump writes this for the error value of an ENUM that hides it. No member is spelt so, and so
// any server stores it as that value.
inline constexpr std::string_view kEnumErrorValue = "(ENUM error value)";

// A member or a default that the server does not print as it is.
struct ExactLiteral {
  std::string column;
  int member = 0;    // Members count from 1, and 0 is the default.
  std::string text;  // It is SQL.
};

// `data_type` and `octet_length` are as in information_schema.COLUMNS.
Column DescribeColumn(std::string_view name, std::string_view data_type, Bytes octet_length,
                      std::string_view charset);

bool IsGeometryType(std::string_view data_type);  // The type is in lower case.
// Returns whether the character set holds text that the server's catalog cannot print.
bool ExceedsUtf8mb3(std::string_view charset);

// How TiDB prints a table whose definition lasts and whose rows do not.
inline constexpr std::string_view kCreateTemporary = "CREATE GLOBAL TEMPORARY TABLE ";

// The comment that marks an import's checkpoint tables, in whatever schema they are.
inline constexpr std::string_view kCheckpointComment = "Headroom checkpoint";

// A swap loads each table under a name that begins with this. No dump takes such a table.
inline constexpr std::string_view kShadowPrefix = "_headroom_new_";

// What a masked dump does to one column's values.
struct ColumnMask {
  MaskKind kind = MaskKind::kKeep;
  uint32_t length = 0;   // The most characters that a result may have.
  bool unique = false;   // No two values may get one result.
  std::string charset;   // It is the one that the column is stored in.
  std::string constant;  // It is in that character set.
};

struct Table {
  TableName name;
  bool transactional = true;
  bool borrows_rows = false;  // Its rows are other tables' or another server's, as with MERGE.
  bool keeps_history = false;
  bool with_history = false;  // Its rows include the earlier ones, and its columns their period.
  bool partitioned = false;
  uint16_t generated_columns = 0;
  bool has_timestamp = false;
  bool holds_checkpoints = false;
  int64_t incarnation = 0;  // If known, this tells it from tables of its name on other servers.
  int64_t estimated_rows = 0;
  Bytes estimated_bytes = 0;
  TableShape shape;
  std::vector<Column> columns;  // The columns that hold data. Generated ones are left out.
  // Unique columns that can cut the table into ranges, or none.
  std::vector<Column> key;
  std::string key_index;  // The key's index. It is empty for a hidden row id, which needs none.
  std::vector<std::string> partitions;  // They are listed only if each is to be read by itself.
  // The columns with a question mark in a member or the default, which may stand for another
  // character.
  std::vector<std::string> doubtful_columns;
  std::vector<ExactLiteral> exact_literals;
  // The greatest value of each FLOAT(M,D) that stores it as a still greater one.
  std::vector<std::pair<std::string, double>> float_limits;
  std::string where;     // The condition on the rows, in parentheses, or "" for all rows.
  Bytes where_cost = 0;  // What its subqueries on other tables add to a statement's memory.
  std::vector<ColumnMask> masks;  // It is indexed by column, or is empty if all are kept.

  // `declared` is a column's type as the server prints it.
  void NoteFloatLimit(const std::string& column, std::string_view declared);

  // Returns whether an import keeps it for its own use.
  bool IsHeadrooms() const { return holds_checkpoints || name.table.starts_with(kShadowPrefix); }
  Bytes MaxRowBytes() const;
  bool KeyIsNullable() const;
  bool KeyIsMasked() const;
  // Makes a dump read all of it in one statement.
  void ForgetKey();
  std::vector<std::string> ColumnNames() const;
  // Returns the column of that name, or null. It ignores letter case, as the server does.
  const Column* FindColumn(std::string_view column_name) const;
};

std::vector<TableShape> ShapesOf(const std::vector<Table>& tables);

}  // namespace headroom
