#pragma once

#include "engine/format/row_source.h"

namespace headroom {

// The open row of a batch, as a stream of pieces that the source refills.
class WideRow {
 public:
  // The batch must hold nothing but the start of the row.
  WideRow(RowBatch& batch, RowSource& source)
      : batch_(batch), source_(source), cursor_(batch), line_(cursor_.TakeLine()) {}

  int64_t line() const { return line_; }
  bool done() const { return column_ == source_.columns().size(); }
  // Of the next piece.
  size_t column() const { return column_; }

  // Valid until the next call.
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
  RowBatch& batch_;
  RowSource& source_;
  RowBatch::Cursor cursor_;
  int64_t line_;
  size_t column_ = 0;
};

}  // namespace headroom
