#pragma once

// Cutting for a server that buffers what it scans, a Region at a time. There each statement must be
// a range that is closed at both ends and small in bytes.

#include <optional>

#include "engine/extract/chunks/queries.h"
#include "engine/sql/client/connection.h"

namespace headroom {

struct RangeSizes {
  Bytes statement_bytes = 0;  // The aim. No range holds more than eight times that, or one row.
  Bytes chunk_bytes = 0;
  Bytes wide_row_bytes = 0;
  Bytes average_row_bytes = 0;  // A guess.
};

// So many rows cannot make a range too large, whatever they hold.
int64_t SafeRows(Bytes max_row_bytes, const RangeSizes& sizes);

// The first chunk of `span`. The table must have a key.
Cut CutClosedRanges(Connection& connection, const Table& table, const Span& span,
                    const RangeSizes& sizes);

// The key of the `count`th row. Empty unless another row follows it.
std::optional<Key> FindBoundary(Connection& connection, const Selection& rows, int64_t count,
                                bool streams_rows);

// Arithmetic on the literals of any integer column, signed or not. `low` is at most `high`. A sum
// past 64 bits is empty.
uint64_t IntegerDistance(const std::string& low, const std::string& high);
std::optional<std::string> IntegerPlus(const std::string& literal, int64_t step);

}  // namespace headroom
