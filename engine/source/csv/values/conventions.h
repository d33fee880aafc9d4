#pragma once

// Some cells, such as 1,234 and 01/02/2024, can be read in two ways. What the rest of the file
// shows decides between them, or the file is refused. Nothing here does I/O.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/source/csv/values/columns.h"

namespace headroom::csv {

// One of the two readings: a decimal point or the day first, or else a comma or the month first.
enum Way : size_t { kPointOrDay, kCommaOrMonth };

// The first cell of some kind in a file. It is false until one has been noted.
struct FirstCell {
  int64_t line = 0;
  std::string text;

  explicit operator bool() const { return line > 0; }
  void Note(int64_t at, std::string_view cell) {
    if (line == 0) *this = {at, std::string(cell)};
  }
};

struct Votes {
  std::array<FirstCell, 2> proofs;  // For each Way, a cell that has only that reading.
  // For each Way, whether an ambiguous cell is usually meant that way.
  std::array<bool, 2> hints{};
  FirstCell doubt;
};

// What one pass over a file has seen.
struct Findings {
  std::vector<Votes> votes;  // It is indexed by column.
  bool bare_cell = false;    // Whether some cell has no quotes.
  bool quotes_mattered = false;
  FirstCell zoned;  // This and `unzoned` are cells of TIMESTAMP columns, with and without a zone.
  FirstCell unzoned;
  FirstCell empty_as_null;
  FirstCell spaced;
  FirstCell totals;  // A quoted cell such as "Total" in the last row.
  int64_t empty_rows = 0;

  // The greatest id that follows a row whose own is left to the server.
  struct IdAfterEmpty {
    FirstCell cell;
    int64_t id = 0;
  };
  bool has_empty_id = false;
  IdAfterEmpty id_after_empty;
};

struct Conventions {
  // For each column, how to read its ambiguous cells. It is empty until Settle() decides.
  std::vector<std::optional<Way>> ways;
  bool quotes_everything = false;  // If so, quotes do not mark "" or "NULL" as text.

  bool operator==(const Conventions&) const = default;
};

// Decides how to read the ambiguous cells. Throws kUnsupportedDump, naming the cell and the option,
// if the findings leave a doubt or contradict each other.
Conventions Settle(const Findings& findings, const std::vector<TargetColumn>& columns,
                   bool quoted_header, std::string_view file);

// Returns a sentence for each choice that was inferred from the file.
std::vector<std::string> Explain(const Findings& findings, const Conventions& conventions,
                                 const std::vector<TargetColumn>& columns);

}  // namespace headroom::csv
