#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "engine/source/csv/place.h"
#include "engine/sql/syntax/byte_set.h"
#include "engine/storage/storage.h"

namespace headroom::csv {

inline constexpr size_t kCellPiece = 16 * kKiB;
inline constexpr size_t kMostCells = 16'384;  // The most columns that a spreadsheet has.
inline constexpr Bytes kLongestRow = 1 * kGiB;
inline constexpr Bytes kLongestGap = 128 * kMiB;  // The longest run of empty rows.

struct Syntax {
  char separator = ',';
  bool quotes = true;
  bool escapes = false;
  bool trims = false;  // Spaces around a cell without quotes are not part of it.
};

struct Cell {
  std::string text;  // The cell's text, or the current piece of it.
  int64_t line = 0;  // The line on which the cell starts.
  bool quoted = false;
  bool indented = false;
  bool null = false;  // It is the escape \N.
  // Whether more pieces follow, which happens only after kCellPiece bytes or more.
  bool continues = false;
  bool ends_row = false;
};

// Splits UTF-8 text into rows and cells, of which none needs to fit in memory. A line ends in LF,
// CRLF or CR. Malformed text, and text past the limits above, throws kDumpDamaged.
class CellReader {
 public:
  // `window` bounds a run of spaces and separators. It and `start.file` must outlive the reader.
  CellReader(Source& text, std::span<char> window, Place start, const Syntax& syntax);
  CellReader(std::string_view text, Place start, const Syntax& syntax);

  // Skips text whose lines `start` has counted already.
  void Skip(size_t bytes);

  // Skips empty rows. Returns false at the end of the text.
  bool BeginRow();
  // Returns the row's next cell, or the next piece of one that continues. It is valid until the
  // next call.
  const Cell& Next();

  const Cell& cell() const { return cell_; }
  size_t cells_in_row() const { return cells_; }  // It counts those read so far.
  Place row_place() const { return {place_.file, row_line_}; }
  Place cell_place() const { return {place_.file, cell_.line}; }
  int64_t line() const { return place_.line; }
  Bytes offset() const { return offset_; }
  int64_t empty_rows() const { return empty_rows_; }

 private:
  static constexpr int kEnd = -1;
  using Stops = ByteSet<6>;

  int Look(size_t ahead) {
    return ahead < rest_.size() || Extend(ahead) ? static_cast<unsigned char>(rest_[ahead]) : kEnd;
  }
  bool Extend(size_t ahead);
  void Drop(size_t bytes);
  char Take();
  void TakeLineEnd();
  void TakeRun(const Stops& stops);
  void TakeEscape();

  bool IsSpace(int c) const { return (c == ' ' || c == '\t') && c != syntax_.separator; }
  static bool EndsRow(int c) { return c == '\n' || c == '\r' || c == kEnd; }
  bool EndsCell(int c) const { return c == syntax_.separator || EndsRow(c); }
  size_t CountSpaces();

  bool SkipEmptyRow();
  void BeginCell();
  // Each returns true once the cell has ended.
  bool StepBare();
  bool StepQuoted();

  Source* source_ = nullptr;
  std::span<char> window_;
  std::string_view rest_;
  Place place_;
  Syntax syntax_;
  Stops bare_stops_;
  Stops quoted_stops_;
  std::array<char, 1 * kKiB> run_{};
  Cell cell_;
  size_t cells_ = 0;
  Bytes offset_ = 0;
  Bytes row_offset_ = 0;
  int64_t row_line_ = 0;
  int64_t empty_rows_ = 0;
};

// Returns `text` without the white space around it, no-break spaces and byte-order marks included.
std::string_view TrimCell(std::string_view text);

}  // namespace headroom::csv
