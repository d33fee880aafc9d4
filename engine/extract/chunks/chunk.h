#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/units.h"

namespace headroom {

// A key's values as SQL literals. Empty is the table's start or its end.
using Key = std::vector<std::string>;

// The rows with `after` < key <= `through`.
struct Span {
  Key after;
  Key through;
  std::string partition;   // Empty for the whole table.
  bool null_keys = false;  // In place of a range, the rows with a NULL in their key.

  bool operator==(const Span&) const = default;
};

// The rows that one SELECT reads.
struct Segment {
  std::string condition;     // On the table as `t`. Empty for all rows.
  Bytes longest_value = 0;   // In any large column of these rows.
  Bytes widest_row = 0;      // The sum of a row's large columns.
  Bytes widest_scanned = 0;  // Including rows that the server reads only to pass over them.
  std::string widest_key;    // Of that row, for messages.
  // These two are guesses, which reading may prove wrong.
  int64_t most_rows = 0;
  bool guessed_narrow = false;  // The types allow a wider row than `widest_row`.
};

// A unit of a dump: about one batch of rows, which gets files of its own.
struct Chunk {
  Span span;
  std::vector<Segment> segments;  // They cover the span.
  // If set, it has one segment and ends after that many rows. The rest of the span is then left.
  int64_t limit = 0;
  bool walked = false;  // Finding its end has read its pages once already.
};

// The first chunks of a span, in order, and what they leave of it.
struct Cut {
  std::vector<Chunk> chunks;
  std::optional<Span> rest;
};

}  // namespace headroom
