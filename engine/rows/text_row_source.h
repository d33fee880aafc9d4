#pragma once

#include <utility>

#include "engine/rows/row_source.h"
#include "engine/rows/scanner.h"

namespace headroom {

inline constexpr size_t kMostColumns = 4096;

// The part of reading that all formats share: moving values into a batch, and stopping inside one.
// A Syntax is built from the Scanner, reads the file's header, and offers:
//
//   columns                      the names from the header
//   bool BeginRow()              false at the end of the file
//   bool BeginValue(column)      reads the separator; false if it then read a NULL
//   bool ReadValue(out, room)    adds about `room` bytes at most; true once the value has ended
//   void EndRow()
template <typename Syntax>
class TextRowSource final : public RowSource {
 public:
  template <typename... Arguments>
  TextRowSource(Source& input, std::string name, Buffer& scratch, Arguments... for_syntax)
      : scanner_(input, std::move(name), scratch), syntax_(scanner_, std::move(for_syntax)...) {}

  const std::vector<std::string>& columns() const override { return syntax_.columns; }

  void Fill(RowBatch& batch, int64_t max_rows) override {
    if (batch.open()) {
      ReadRow(batch);
      return;
    }
    while (!batch.open() && !batch.full() && batch.rows() < max_rows && syntax_.BeginRow()) {
      batch.BeginRow(scanner_.line());
      column_ = 0;
      ReadRow(batch);
    }
  }

 private:
  // Reads up to the row's end, or where the batch has no more room for it.
  void ReadRow(RowBatch& batch) {
    for (; column_ < syntax_.columns.size(); ++column_) {
      if (batch.RowRoom() == 0 || !ReadValue(batch)) return;
    }
    syntax_.EndRow();
    batch.EndRow();
  }

  bool ReadValue(RowBatch& batch) {
    const bool is_null = !unfinished_ && !syntax_.BeginValue(column_);
    const size_t room = batch.RowRoom();
    batch.BeginValue();
    if (is_null) {
      batch.EndNull();
      return true;
    }
    unfinished_ = !syntax_.ReadValue(batch.value(), room);
    unfinished_ ? batch.EndPiece() : batch.EndValue();
    return !unfinished_;
  }

  Scanner scanner_;
  Syntax syntax_;
  size_t column_ = 0;
  bool unfinished_ = false;
};

}  // namespace headroom
