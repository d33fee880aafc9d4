#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/extract/chunks/chunk.h"
#include "engine/sql/catalog/table.h"

namespace headroom {

// Turns measured rows, in key order, into chunks of about `batch_bytes` in which narrow and wide
// rows never share a segment. The segments' ranges adjoin, so they also cover rows not measured.
class RangeCutter {
 public:
  // A row is wide above `row_bytes`. `table` must outlive the cutter.
  RangeCutter(const Table& table, Span span, Bytes row_bytes, Bytes batch_bytes);

  // `lengths` are those of the row's large columns.
  void Add(std::span<const std::string> key, std::span<const Bytes> lengths);

  // Unless the span ended, the last row added is left to the next cut; at least two are needed.
  Cut Finish(bool span_ended);

 private:
  struct Measure {
    std::vector<std::string> key;
    Bytes longest_value = 0;
    Bytes width = 0;
  };

  void Include(const Measure& row);
  void NoteScanned(const Measure& row);
  void CloseSegment(Key through, bool ends_chunk);

  const Table& table_;
  Bytes row_bytes_;
  Bytes batch_bytes_;
  Bytes small_columns_ = 0;  // A guess at the small columns' bytes in each row.

  Cut cut_;
  size_t segments_ = 0;
  Span rest_;
  Chunk chunk_;
  Bytes chunk_bytes_ = 0;
  Segment segment_;
  std::vector<std::string> widest_key_;
  std::optional<Measure> included_;  // The segment's last row.
  std::optional<Measure> pending_;   // The row after it.
};

}  // namespace headroom
