#pragma once

#include <optional>
#include <utility>

#include "engine/format/row_source.h"
#include "engine/format/scanner.h"

namespace headroom {

enum class Literal { kNull, kNumber, kString, kHex };

inline constexpr size_t kMostColumns = 4096;

// The part of reading that SQL and CSV share: moving values into a batch, and stopping inside one.
// A Syntax is built from the Scanner, reads the file's header, and offers:
//
//   kQuote                       the quote around strings
//   columns                      the names from the header
//   bool BeginRow()              false at the end of the file
//   Literal BeginValue(column)   reads the separator, then a whole NULL or an opening quote
//   void EndValue(), EndRow()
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
  // Stops at the row's end, or where the batch has no more room for it.
  void ReadRow(RowBatch& batch) {
    for (; column_ < syntax_.columns.size(); ++column_) {
      if (batch.RowRoom() == 0 || !ReadValue(batch)) return;
    }
    syntax_.EndRow();
    batch.EndRow();
  }

  bool ReadValue(RowBatch& batch) {
    const Literal literal = unfinished_ ? *unfinished_ : syntax_.BeginValue(column_);
    const size_t room = batch.RowRoom();
    batch.BeginValue();
    bool whole = true;
    if (literal == Literal::kNumber) scanner_.ReadNumber(batch.value(), RowBatch::kSmallValue);
    if (literal == Literal::kString)
      whole = scanner_.ReadString(Syntax::kQuote, batch.value(), room);
    if (literal == Literal::kHex) whole = scanner_.ReadHex(batch.value(), room);
    if (!whole) {
      unfinished_ = literal;
      batch.EndPiece();
      return false;
    }
    unfinished_.reset();
    literal == Literal::kNull ? batch.EndNull() : batch.EndValue();
    syntax_.EndValue();
    return true;
  }

  Scanner scanner_;
  Syntax syntax_;
  size_t column_ = 0;
  std::optional<Literal> unfinished_;
};

}  // namespace headroom
