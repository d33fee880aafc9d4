#pragma once

#include "engine/extract/chunks/queries.h"
#include "engine/rows/row_sink.h"
#include "engine/runtime/session.h"

namespace headroom {

// This is thrown when a segment holds more rows, or a wider one, than was guessed. The connection
// stays usable.
struct EstimateExceeded {};

// Streams a chunk's rows from the server, each statement under admission.
class ChunkReader {
 public:
  // Rows wider than `slice_bytes` are read in slices of that size.
  ChunkReader(ServerLink& link, Session& session, const Table& table, Bytes slice_bytes,
              RowSink& sink)
      : link_(link), session_(session), table_(table), slice_bytes_(slice_bytes), sink_(sink) {}

  // Returns the key of the last row if the chunk ended by its limit.
  std::optional<Key> Read(const Chunk& chunk);

 private:
  Cost CostOf(const Segment& segment, bool sliced) const;
  std::optional<Key> CopyRows(const Selection& rows, const Segment& segment, int64_t limit);
  void CopySlices(const Selection& rows, Bytes longest_value);
  void CopyRowByRow(const Selection& rows);
  void CopyValueInSlices(const Selection& row, const Column& column, Bytes length);
  void CopySmallColumns(const Row& row, size_t& column, size_t& field);
  void CopyValue(const Row& row, size_t field);

  ServerLink& link_;
  Session& session_;
  const Table& table_;
  Bytes slice_bytes_;
  RowSink& sink_;
};

}  // namespace headroom
