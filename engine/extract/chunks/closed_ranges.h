#pragma once

// These functions cut tables for a server that buffers what it scans, a Region at a time. There
// each statement must be a range that is closed at both ends and small in bytes.

#include <optional>

#include "engine/extract/chunks/queries.h"
#include "engine/sql/client/connection.h"

namespace headroom {

struct RangeSizes {
  // The target size. No range holds more than eight times that, or one row.
  Bytes statement_bytes = 0;
  Bytes chunk_bytes = 0;
  Bytes wide_row_bytes = 0;
  Bytes whole_row_bytes = 0;    // A wide row of up to this needs no slices.
  Bytes average_row_bytes = 0;  // A guess.
};

// Returns a number of rows that cannot make a range too large, whatever they hold.
int64_t SafeRows(Bytes max_row_bytes, const RangeSizes& sizes);

// Returns the first chunk of `span`. The table must have a key.
Cut CutClosedRanges(Connection& connection, const Table& table, const Span& span,
                    const RangeSizes& sizes);

// Returns the key of the `count`th row. The result is empty unless another row follows it.
std::optional<Key> FindBoundary(Connection& connection, const Selection& rows, int64_t count,
                                bool streams_rows);

// These two do arithmetic on the literals of any integer column, signed or not. `low` must be at
// most `high`. IntegerPlus() returns nothing for a sum past 64 bits.
uint64_t IntegerDistance(const std::string& low, const std::string& high);
std::optional<std::string> IntegerPlus(const std::string& literal, int64_t step);

}  // namespace headroom
