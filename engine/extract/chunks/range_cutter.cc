#include "engine/extract/chunks/range_cutter.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "engine/extract/chunks/queries.h"

namespace headroom {
namespace {

// Bounds the memory of one cut. Later rows are measured again by the next.
constexpr size_t kMostSegments = 256;

}  // namespace

RangeCutter::RangeCutter(const Table& table, Span span, Bytes row_bytes, Bytes batch_bytes)
    : table_(table), row_bytes_(row_bytes), batch_bytes_(batch_bytes), rest_(std::move(span)) {
  for (const Column& column : table.columns)
    small_columns_ += std::min<Bytes>(column.max_bytes, 16);
}

void RangeCutter::Add(std::span<const std::string> key, std::span<const Bytes> lengths) {
  if (segments_ >= kMostSegments) return;
  if (pending_) Include(*pending_);
  Measure& row = pending_ ? *pending_ : pending_.emplace(Measure());
  row.key.assign(key.begin(), key.end());
  row.longest_value = row.width = 0;
  for (const Bytes length : lengths) {
    row.longest_value = std::max(row.longest_value, length);
    row.width += length;
  }
}

Cut RangeCutter::Finish(bool span_ended) {
  if (span_ended && segments_ < kMostSegments) {
    if (pending_) Include(*pending_);
    CloseSegment(rest_.through, true);
  } else {
    NoteScanned(pending_.value());
    CloseSegment(KeyLiterals(table_, included_.value().key), true);
    cut_.rest = rest_;
  }
  return std::move(cut_);
}

void RangeCutter::Include(const Measure& row) {
  // The server also reads the row after a range, to see that the range has ended.
  NoteScanned(row);
  if (included_) {
    const bool chunk_is_full = chunk_bytes_ >= batch_bytes_;
    if (chunk_is_full || (row.width > row_bytes_) != (included_->width > row_bytes_)) {
      CloseSegment(KeyLiterals(table_, included_->key), chunk_is_full);
      NoteScanned(row);
    }
  }
  segment_.longest_value = std::max(segment_.longest_value, row.longest_value);
  segment_.widest_row = std::max(segment_.widest_row, row.width);
  chunk_bytes_ += row.width + small_columns_;
  included_ = row;
}

void RangeCutter::NoteScanned(const Measure& row) {
  if (row.width <= segment_.widest_scanned) return;
  segment_.widest_scanned = row.width;
  widest_key_ = row.key;
}

void RangeCutter::CloseSegment(Key through, bool ends_chunk) {
  segment_.condition = RangeCondition(table_, rest_.after, through);
  if (segment_.widest_scanned > 0) {
    segment_.widest_key = fmt::to_string(fmt::join(KeyLiterals(table_, widest_key_), ", "));
  }
  if (chunk_.segments.empty()) chunk_.span = rest_;
  chunk_.segments.push_back(std::exchange(segment_, {}));
  ++segments_;
  chunk_.span.through = rest_.after = std::move(through);
  if (!ends_chunk) return;
  cut_.chunks.push_back(std::exchange(chunk_, {}));
  chunk_bytes_ = 0;
}

}  // namespace headroom
