#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "engine/source/csv/place.h"
#include "engine/storage/storage.h"

namespace headroom::csv {

inline constexpr size_t kCellPiece = 16 * kKiB;
inline constexpr size_t kMostCells = 16'384;  // The columns of a spreadsheet.
inline constexpr Bytes kLongestRow = 1 * kGiB;
inline constexpr Bytes kLongestGap = 128 * kMiB;  // Of empty rows, one after another.

struct Syntax {
  char separator = ',';
  bool quotes = true;
  bool escapes = false;
  bool trims = false;  // Spaces around a cell without quotes are not part of it.
};

struct Cell {
  std::string text;  // Or the present piece of it.
  int64_t line = 0;  // On which it starts.
  bool quoted = false;
  bool indented = false;
  bool null = false;       // It is the escape \N.
  bool continues = false;  // Only after kCellPiece bytes or more.
  bool ends_row = false;
};

// Splits UTF-8 text into rows and cells, of which none needs to fit in memory. A line ends in LF,
// CRLF or CR. Malformed text, and text past the limits above, throws kDumpDamaged.
class CellReader {
 public:
  // `window` bounds a run of spaces and separators. It and `start.file` must outlive the reader.
  CellReader(Source& text, std::span<char> window, Place start, const Syntax& syntax);
  CellReader(std::string_view text, Place start, const Syntax& syntax);

  // Passes over text whose lines `start` has counted.
  void Skip(size_t bytes);

  // Passes over empty rows. False at the end of the text.
  bool BeginRow();
  // The row's next cell, or the next piece of one that continues. Valid until the next call.
  const Cell& Next();

  const Cell& cell() const { return cell_; }
  size_t cells_in_row() const { return cells_; }  // So far.
  Place row_place() const { return {place_.file, row_line_}; }
  Place cell_place() const { return {place_.file, cell_.line}; }
  int64_t line() const { return place_.line; }
  Bytes offset() const { return offset_; }
  int64_t empty_rows() const { return empty_rows_; }

 private:
  static constexpr int kEnd = -1;
  using Stops = std::array<bool, 256>;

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
  // Each is true once the cell has ended.
  bool StepBare();
  bool StepQuoted();

  Source* source_ = nullptr;
  std::span<char> window_;
  std::string_view rest_;
  Place place_;
  Syntax syntax_;
  Stops bare_stops_{};
  Stops quoted_stops_{};
  Cell cell_;
  size_t cells_ = 0;
  Bytes offset_ = 0;
  Bytes row_offset_ = 0;
  int64_t row_line_ = 0;
  int64_t empty_rows_ = 0;
};

// Without the white space around it, no-break spaces and byte-order marks included.
std::string_view TrimCell(std::string_view text);

}  // namespace headroom::csv
