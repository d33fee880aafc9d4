#pragma once

// Numbers as people write them. Pure.

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/options.h"
#include "engine/source/csv/values/columns.h"

namespace headroom::csv {

// digits × 10^exponent, exactly.
struct Number {
  bool negative = false;
  std::string digits;  // With no zero at either end, so empty for 0.
  int exponent = 0;
  bool abridged = false;  // As a spreadsheet shows a long number: 1.23457E+11.

  bool operator==(const Number&) const = default;
};

// Whichever of the point and the comma is not `mark` may group thousands, as may spaces and
// apostrophes.
std::optional<Number> ParseNumber(std::string_view text, DecimalMark mark);

// As the loader is to send it. Throws kRowRejected, whose message goes on from "the cell ...", if
// the column cannot hold it unchanged.
std::string FitNumber(const Number& number, const TargetColumn& column);

}  // namespace headroom::csv
