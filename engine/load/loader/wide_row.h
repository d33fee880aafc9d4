#pragma once

#include <optional>

#include "engine/rows/row_source.h"

namespace headroom {

// The open row of a batch, as a stream of pieces that the source refills.
class WideRow {
 public:
  // The batch must hold nothing but the start of the row.
  WideRow(RowBatch& batch, RowSource& source)
      : batch_(batch),
        source_(source),
        cursor_(ReadAhead(batch, source)),
        line_(cursor_.TakeLine()) {
    if (!batch.open()) bytes_ = batch.bytes();
  }

  // Returns the row's size, which is known only if the row ends within the batch.
  std::optional<Bytes> bytes() const { return bytes_; }

  int64_t line() const { return line_; }
  bool done() const { return column_ == source_.columns().size(); }
  // Returns the column of the next piece.
  size_t column() const { return column_; }

  // Returns the next piece, which is valid until the next call.
  Piece Take() {
    if (cursor_.empty()) {
      batch_.ClearOpenRow();
      source_.Fill(batch_, 1);
      cursor_ = RowBatch::Cursor(batch_);
    }
    const Piece piece = cursor_.TakePiece();
    if (!piece.continues) ++column_;
    return piece;
  }

 private:
  static const RowBatch& ReadAhead(RowBatch& batch, RowSource& source) {
    while (batch.open() && !batch.full()) {
      batch.ExtendOpenRow();
      source.Fill(batch, 1);
    }
    return batch;
  }

  RowBatch& batch_;
  RowSource& source_;
  RowBatch::Cursor cursor_;
  int64_t line_;
  std::optional<Bytes> bytes_;
  size_t column_ = 0;
};

}  // namespace headroom
