#pragma once

// Some cells, such as 1,234 and 01/02/2024, can be read in two ways. What the rest of the file
// shows decides between them, or the file is refused. Pure.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/source/csv/values/columns.h"

namespace headroom::csv {

// One of the two readings: a decimal point or the day first, or else a comma or the month first.
enum Way : size_t { kPointOrDay, kCommaOrMonth };

// The first cell of its sort.
struct Sighting {
  int64_t line = 0;
  std::string text;

  explicit operator bool() const { return line > 0; }
  void Note(int64_t at, std::string_view cell) {
    if (line == 0) *this = {at, std::string(cell)};
  }
};

struct Votes {
  std::array<Sighting, 2> proofs;  // By Way: a cell that has only that reading.
  std::array<bool, 2> hints{};     // By Way: a cell in doubt that is usually meant so.
  Sighting doubt;
};

// What one pass over a file has seen.
struct Findings {
  std::vector<Votes> votes;  // By column.
  bool bare_cell = false;    // One without quotes.
  bool quotes_mattered = false;
  Sighting zoned;  // Both of TIMESTAMP columns.
  Sighting unzoned;
  Sighting empty_as_null;
  Sighting spaced;
  Sighting totals;  // In the last row, in quotes.
  int64_t empty_rows = 0;
};

struct Conventions {
  std::vector<std::optional<Way>> ways;  // By column, for its cells in doubt. Empty until settled.
  bool quotes_everything = false;        // So quotes do not set "" or "NULL" apart as text.

  bool operator==(const Conventions&) const = default;
};

// Throws kUnsupportedDump, naming the cell and the option, where the findings leave a doubt or
// contradict each other.
Conventions Settle(const Findings& findings, const std::vector<TargetColumn>& columns,
                   bool quoted_header, std::string_view file);

// A sentence for each thing that was decided without being told.
std::vector<std::string> Explain(const Findings& findings, const Conventions& conventions,
                                 const std::vector<TargetColumn>& columns);

}  // namespace headroom::csv
