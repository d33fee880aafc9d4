#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/units.h"

namespace headroom {

// A key's values as SQL literals. An empty key stands for the table's start or its end.
using Key = std::vector<std::string>;

// The rows with `after` < key <= `through`.
struct Span {
  Key after;
  Key through;
  std::string partition;   // It is empty for the whole table.
  bool null_keys = false;  // If set, the span is no range, but the rows with a NULL in their key.

  bool operator==(const Span&) const = default;
};

// The rows that one SELECT reads.
struct Segment {
  std::string condition;     // It calls the table `t`, and is empty for all rows.
  Bytes longest_value = 0;   // The longest value in any large column of these rows.
  Bytes widest_row = 0;      // The largest sum of one row's large columns.
  Bytes widest_scanned = 0;  // The same, counting rows that the server reads only to skip them.
  std::string widest_key;    // The key of that row, for messages.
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
