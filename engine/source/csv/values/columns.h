#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/units.h"

namespace headroom::csv {

enum class Type {
  kText,    // Its values include the empty one.
  kOpaque,  // JSON, UUID and the like, which the server reads.
  kEnum,
  kSet,
  kInteger,
  kBit,
  kYear,
  kDecimal,  // It is also used for a FLOAT or DOUBLE with a scale, which rounds to that scale.
  kFloat,
  kDouble,
  kDate,
  kDateTime,
  kTimestamp,
  kTime,
};

// A column of the target, as far as it decides what a cell means and whether it fits.
struct TargetColumn {
  std::string name;
  std::string declared;  // The type as declared, such as "decimal(6,2)".
  Type type = Type::kOpaque;
  int digits = 0;  // The digits of a decimal, or the bits of an integer or a BIT.
  int scale = 0;   // The digits after the point in a decimal or a time.
  bool is_unsigned = false;
  int64_t longest = std::numeric_limits<int64_t>::max();
  bool counts_characters = false;  // If false, `longest` is in bytes.
  std::vector<std::string> members;
  bool nullable = true;
  bool has_default = false;
  bool auto_increment = false;
  bool generated = false;

  bool IsStreamed() const { return type == Type::kText || type == Type::kOpaque; }
  bool IsNumber() const {
    using enum Type;
    return type == kInteger || type == kBit || type == kYear || type == kDecimal ||
           type == kFloat || type == kDouble;
  }
  bool IsRequired() const { return !nullable && !has_default && !auto_increment && !generated; }
};

// `declared` and `collation` are as SHOW FULL COLUMNS prints them.
TargetColumn ColumnOfType(std::string_view name, std::string_view declared,
                          std::string_view collation = "");

}  // namespace headroom::csv
