#pragma once

// These functions parse numbers as people write them. They do no I/O.

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/options.h"
#include "engine/source/csv/values/columns.h"

namespace headroom::csv {

// The exact number digits × 10^exponent.
struct Number {
  bool negative = false;
  std::string digits;  // They have no zero at either end, so 0 has none.
  int exponent = 0;
  // Whether it looks like a spreadsheet's rounding of a long number: 1.23457E+11.
  bool abridged = false;

  bool operator==(const Number&) const = default;
};

// Parses a number. Whichever of the point and the comma is not `mark` may group thousands, as may
// spaces and apostrophes.
std::optional<Number> ParseNumber(std::string_view text, DecimalMark mark);

// Returns the text that the loader sends. Throws kRowRejected, whose message goes on from "the cell
// ...", if the column cannot hold it unchanged.
std::string FitNumber(const Number& number, const TargetColumn& column);

// Returns whether the text is a whole number that those two would return as it is. It says so only
// of the short ones, for which it saves most of their work.
bool FitsAsItIs(std::string_view text, const TargetColumn& column);

}  // namespace headroom::csv
