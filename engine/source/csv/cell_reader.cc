#include "engine/source/csv/cell_reader.h"

#include <algorithm>
#include <cstring>

#include "engine/sizing/quantity.h"
#include "engine/source/csv/decoder.h"
#include "engine/sql/syntax/escape.h"

namespace headroom::csv {

namespace {

// A line feed fills the places that the syntax leaves free.
constexpr char StopIf(bool stops, char byte) { return stops ? byte : '\n'; }

}  // namespace

CellReader::CellReader(std::string_view text, Place start, const Syntax& syntax)
    : rest_(text),
      place_(start),
      syntax_(syntax),
      bare_stops_({'\n', '\r', StopIf(syntax.escapes, '\\'), syntax.separator,
                   StopIf(syntax.trims, ' '), StopIf(syntax.trims, '\t')}),
      quoted_stops_({'\n', '\r', StopIf(syntax.escapes, '\\'), '"', '"', '"'}) {}

CellReader::CellReader(Source& text, std::span<char> window, Place start, const Syntax& syntax)
    : CellReader("", start, syntax) {
  source_ = &text;
  window_ = window;
}

void CellReader::Skip(size_t bytes) {
  while (bytes > 0 && Look(0) != kEnd) {
    const size_t step = std::min(bytes, rest_.size());
    Drop(step);
    bytes -= step;
  }
}

bool CellReader::BeginRow() {
  const Place gap = place_;
  const Bytes gap_offset = offset_;
  while (Look(0) != kEnd && SkipEmptyRow()) {
    ++empty_rows_;
    if (offset_ - gap_offset > kLongestGap) {
      gap.Fail(Reason::kDumpDamaged, "the empty rows from here on pass the limit of {}",
               FormatSize(kLongestGap));
    }
  }
  row_line_ = place_.line;
  row_offset_ = offset_;
  cells_ = 0;
  cell_.ends_row = false;
  return Look(0) != kEnd;
}

const Cell& CellReader::Next() {
  cell_.text.clear();
  const bool starts = !cell_.continues;
  if (starts) BeginCell();
  cell_.continues = true;
  while (cell_.continues && cell_.text.size() < kCellPiece)
    cell_.continues = !(cell_.quoted ? StepQuoted() : StepBare());
  if (offset_ - row_offset_ > kLongestRow) {
    row_place().Fail(Reason::kDumpDamaged,
                     "the row is longer than the limit of {}; look for an unclosed quote",
                     FormatSize(kLongestRow));
  }
  cell_.null = cell_.null && starts && cell_.text == "N";
  if (cell_.continues) return cell_;
  cell_.ends_row = EndsRow(Look(0));
  cell_.ends_row ? TakeLineEnd() : Drop(1);
  return cell_;
}

bool CellReader::Extend(size_t ahead) {
  while (source_ != nullptr && ahead >= rest_.size()) {
    if (rest_.size() + Decoder::kLeastRoom > window_.size()) {
      place_.Fail(Reason::kDumpDamaged, "a run of spaces or separators passes the limit of {}",
                  FormatSize(std::ssize(window_)));
    }
    if (rest_.data() != window_.data()) std::memmove(window_.data(), rest_.data(), rest_.size());
    const size_t added = source_->Read(window_.subspan(rest_.size()));
    rest_ = {window_.data(), rest_.size() + added};
    if (added == 0) source_ = nullptr;
  }
  return ahead < rest_.size();
}

void CellReader::Drop(size_t bytes) {
  rest_.remove_prefix(bytes);
  offset_ += static_cast<Bytes>(bytes);
}

char CellReader::Take() {
  const char c = rest_[0];
  Drop(1);
  if (c == '\n' || (c == '\r' && Look(0) != '\n')) ++place_.line;
  return c;
}

void CellReader::TakeLineEnd() {
  if (Look(0) == '\r') Take();
  if (Look(0) == '\n') Take();
}

void CellReader::TakeRun(const Stops& stops) {
  const size_t size = stops.CopyUntil(rest_.substr(0, run_.size()), run_.data());
  cell_.text.append(run_.data(), size);
  Drop(size);
}

void CellReader::TakeEscape() {
  Drop(1);
  if (Look(0) == kEnd) place_.Fail(Reason::kDumpDamaged, "the file ends in a backslash");
  cell_.null = Look(0) == 'N';
  cell_.text += Unescape(Take());
}

size_t CellReader::CountSpaces() {
  size_t count = 0;
  while (IsSpace(Look(count))) ++count;
  return count;
}

// A lone "" is how a file of one column spells an empty value, so that is a row.
bool CellReader::SkipEmptyRow() {
  size_t size = 0;
  bool separated = false;
  bool quoted = false;
  bool cell_quoted = false;
  for (int c = Look(0); !EndsRow(c); c = Look(++size)) {
    if (c == syntax_.separator) {
      separated = true;
      cell_quoted = false;
    } else if (c == '"' && syntax_.quotes && !cell_quoted && Look(size + 1) == '"') {
      quoted = cell_quoted = true;
      ++size;
    } else if (!IsSpace(c)) {
      return false;
    }
  }
  if (quoted && !separated) return false;
  Drop(size);
  TakeLineEnd();
  return true;
}

void CellReader::BeginCell() {
  if (++cells_ > kMostCells) {
    row_place().Fail(Reason::kDumpDamaged, "the row has more cells than the limit of {}",
                     kMostCells);
  }
  const size_t spaces = CountSpaces();
  cell_.line = place_.line;
  cell_.indented = spaces > 0;
  cell_.quoted = syntax_.quotes && Look(spaces) == '"';
  if (cell_.quoted || syntax_.trims) Drop(spaces + (cell_.quoted ? 1 : 0));
  cell_.null = false;
}

bool CellReader::StepBare() {
  TakeRun(bare_stops_);
  const int c = Look(0);
  if (EndsCell(c)) return true;
  if (c == '\\' && syntax_.escapes) {
    TakeEscape();
  } else if (IsSpace(c) && syntax_.trims) {
    const size_t spaces = CountSpaces();
    if (!EndsCell(Look(spaces))) cell_.text += rest_.substr(0, spaces);
    Drop(spaces);
  }
  return false;
}

bool CellReader::StepQuoted() {
  TakeRun(quoted_stops_);
  const int c = Look(0);
  if (c == kEnd) {
    cell_place().Fail(Reason::kDumpDamaged,
                      "a quote opens here and is never closed; close it, or set csv.noQuotes "
                      "(--no-quotes) if quotes are plain text in this file");
  }
  if (c == '\\' && syntax_.escapes) {
    TakeEscape();
    return false;
  }
  if (c != '"' || Look(1) == '"') {
    if (c == '"') Drop(1);
    cell_.text += Take();
    return false;
  }
  Drop(1);
  Drop(CountSpaces());
  if (EndsCell(Look(0))) return true;
  cell_place().Fail(
      Reason::kDumpDamaged,
      "text follows the closing quote of a cell{}; write a quote inside a cell as \"\", or set "
      "csv.backslashEscapes (--backslash-escapes) if the file writes it as \\\", or csv.noQuotes "
      "(--no-quotes) if quotes are plain text",
      place_.line == cell_.line ? "" : fmt::format(" that runs on to line {}", place_.line));
}

std::string_view TrimCell(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  for (size_t size = 0; size != text.size();) {
    text = Trim(text);
    size = text.size();
    for (const std::string_view blank : {"\u00A0", "\uFEFF"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

}  // namespace headroom::csv
