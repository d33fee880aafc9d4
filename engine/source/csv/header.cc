#include "engine/source/csv/header.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <set>

#include "engine/source/csv/column_names.h"
#include "engine/source/csv/stray_rows.h"
#include "engine/source/csv/values/value_reader.h"

namespace headroom::csv {
namespace {

constexpr std::string_view kUsualSeparators = ",;\t|";

bool CanSeparate(char c) {
  return c == '\t' || (c >= ' ' && c <= '~' && std::isalnum(c) == 0 && c != '"' && c != '\\');
}

struct Position {
  size_t offset = 0;
  int64_t line = 1;
};

// One way to read the row that starts on a line.
struct Candidate {
  Position start;
  Position end;
  char separator = ',';
  std::vector<Cell> cells;
  size_t width = 0;    // Up to the last cell that is not empty.
  size_t matches = 0;  // The columns that it names.
};

class HeaderFinder {
 public:
  HeaderFinder(std::string_view head, std::string_view file, const CsvOptions& options,
               const std::vector<TargetColumn>& table)
      : head_(head), file_(file), options_(options), table_(table), names_(table) {
    for (const TargetColumn& column : table) {
      if (!column.generated) stored_.push_back(column.name);
    }
    ReadPreamble();
  }

  Layout Find() {
    const bool headed = options_.columns.empty() || options_.header_line;
    const Candidate first = options_.columns.empty() ? FindHeader() : FindRowOfWidth();
    const Position rows = headed ? first.end : top_;
    std::vector<std::string> titles = options_.columns;
    for (size_t i = 0; options_.columns.empty() && i < first.width; ++i)
      titles.emplace_back(TrimCell(first.cells[i].text));
    layout_ = LayOut(titles, {file_, first.start.line}, options_, table_, names_);
    layout_.syntax = SyntaxWith(first.separator);
    layout_.offset = rows.offset;
    layout_.line = rows.line;
    layout_.quoted_header = !headed;  // So the rows alone say whether the file quotes everything.
    if (!headed) return std::move(layout_);

    const std::span named(first.cells.data(), first.width);
    layout_.quoted_header = std::ranges::all_of(named, &Cell::quoted);
    layout_.syntax.trims |=
        named.size() > 1 && std::ranges::all_of(named.subspan(1), &Cell::indented);
    layout_.roles.resize(std::max(layout_.roles.size(), first.cells.size()), Role::kEmpty);
    for (size_t i = 0; i < first.cells.size(); ++i) {
      if (layout_.roles[i] == Role::kLoaded)
        layout_.titles.emplace_back(TrimCell(first.cells[i].text));
    }
    if (!options_.header_line) CheckLinesAbove(first);
    const std::optional<Candidate> next = RowAt(first.end, first.separator);
    if (next && Underlines(first.cells, next->cells)) {
      layout_.offset = next->end.offset;
      layout_.line = next->end.line;
      layout_.notes.push_back(
          fmt::format("Left out line {}, which underlines the header.", next->start.line));
    }
    return std::move(layout_);
  }

 private:
  // Excel's byte-order mark, and its line that names the separator.
  void ReadPreamble() {
    if (head_.starts_with("\uFEFF")) top_.offset = 3;
    std::string_view line = head_.substr(top_.offset);
    line = line.substr(0, line.find_first_of("\r\n"));
    if (line.starts_with('"')) line.remove_prefix(1);
    if (line.size() > 4 && EqualsIgnoringCase(line.substr(0, 4), "sep=") && CanSeparate(line[4]) &&
        line.find_first_not_of(std::string{'"', ' ', line[4]}, 5) == std::string_view::npos) {
      separators_ = line[4];
      top_ = NextLine(top_);
    }
    if (const char separator = SeparatorOf(options_)) separators_ = separator;
  }

  Position NextLine(Position at) const {
    const size_t end = std::min(head_.find_first_of("\r\n", at.offset), head_.size());
    const size_t next = end + (head_.substr(end).starts_with("\r\n") ? 2 : 1);
    return {std::min(next, head_.size()), at.line + 1};
  }

  std::string_view LineAt(Position at) const {
    return head_.substr(at.offset, NextLine(at).offset - at.offset);
  }

  bool IsBlank(Position at) const {
    return LineAt(at).find_first_not_of(separators_ + " \t\r\n") == std::string_view::npos;
  }

  bool IsInReach(Position at) const {
    return at.offset < head_.size() && at.line <= kLastHeaderLine;
  }

  Syntax SyntaxWith(char separator) const {
    return {separator, !options_.no_quotes, options_.backslash_escapes, options_.trim_spaces};
  }

  // Returns nothing if the line is empty or cannot be read with that separator, as may happen to a
  // title.
  std::optional<Candidate> RowAt(Position start, char separator) const {
    if (!CellReader(LineAt(start), {file_}, SyntaxWith(separator)).BeginRow()) return std::nullopt;
    CellReader reader(head_.substr(start.offset), {file_, start.line}, SyntaxWith(separator));
    Candidate row{.start = start, .separator = separator};
    try {
      for (reader.BeginRow(); !reader.cell().ends_row;) {
        row.cells.push_back(reader.Next());
        while (reader.cell().continues) reader.Next();
      }
    } catch (const Error&) {
      return std::nullopt;
    }
    row.end = {start.offset + reader.offset(), reader.line()};
    if (row.end.offset >= kHeadBytes) return std::nullopt;  // It may go on.
    std::set<const TargetColumn*> named{nullptr};
    for (size_t i = 0; i < row.cells.size(); ++i) {
      if (TrimCell(row.cells[i].text).empty()) continue;
      row.width = i + 1;
      named.insert(names_.Find(row.cells[i].text));
    }
    row.matches = named.size() - 1;
    return row;
  }

  Position FirstLine() const {
    Position at = top_;
    while (IsInReach(at) && (options_.header_line ? at.line < *options_.header_line : IsBlank(at)))
      at = NextLine(at);
    if (at.offset < head_.size() || head_.size() == kHeadBytes) return at;
    if (options_.header_line) {
      throw Error(Reason::kInvalidSpec,
                  "{} ends before line {}; correct csv.headerLine (--header-line)", file_,
                  *options_.header_line);
    }
    throw Error(Reason::kDumpDamaged, "{} is empty; save or export it again", file_);
  }

  // Returns the first of the lines that name the most columns.
  Candidate FindHeader() const {
    const Position first = FirstLine();
    Candidate best;
    // For each separator, how far it has read. No row starts inside another.
    std::map<char, size_t> read_to;
    for (Position at = first; IsInReach(at) && best.matches < stored_.size(); at = NextLine(at)) {
      for (const char separator : separators_) {
        if (at.offset < read_to[separator]) continue;
        std::optional<Candidate> row = RowAt(at, separator);
        if (row) read_to[separator] = row->end.offset;
        // If two separators name as many columns, the real one is that which also finds an unnamed
        // cell.
        if (row && (row->matches > best.matches ||
                    (row->matches == best.matches && at.offset == best.start.offset &&
                     row->cells.size() > best.cells.size()))) {
          best = std::move(*row);
        }
      }
      if (options_.header_line) break;
    }
    if (best.matches > 0) return best;
    const std::string_view line = LineAt(first);
    const Place place{file_, first.line};
    if (line.find('\0') != std::string_view::npos) {
      place.Fail(Reason::kDumpDamaged,
                 "there is no header, only bytes that are not text; if the file is in UTF-16, set "
                 "csv.encoding (--encoding) to UTF-16LE or UTF-16BE");
    }
    place.Fail(
        Reason::kUnsupportedDump,
        "{} names none of the columns of {} ({}){}; {}, and set csv.headerLine "
        "(--header-line) if it has a header, or csv.separator (--separator) if that is unusual",
        ShownValue(Trim(line)), options_.table, ListSome(stored_, 10),
        options_.header_line ? ""
                             : fmt::format(", nor does a line within the limit of {} lines "
                                           "and {} KiB",
                                           kLastHeaderLine, kHeadBytes / kKiB),
        kHowToName);
  }

  // Returns the header to skip, or else the first row. It is used when the options name the
  // columns.
  Candidate FindRowOfWidth() const {
    const Position first = FirstLine();
    const size_t wanted = options_.columns.size();
    std::vector<Candidate> fitting;
    for (const char separator : separators_) {
      std::optional<Candidate> row = RowAt(first, separator);
      if (row && row->width <= wanted && row->cells.size() >= wanted)
        fitting.push_back(std::move(*row));
    }
    // The rows then say what is wrong with them, if anything is.
    if (fitting.empty() && separators_.size() == 1 && !options_.header_line)
      return {.start = first, .separator = separators_[0]};
    const Place place{file_, first.line};
    if (fitting.empty() || (fitting.size() > 1 && wanted > 1)) {
      place.Fail(Reason::kUnsupportedDump,
                 "{} separator splits the line into the {} of csv.columns (--columns); correct "
                 "those, or set csv.separator (--separator)",
                 fitting.empty() ? "no" : "more than one",
                 Count(std::ssize(options_.columns), "name"));
    }
    if (!options_.header_line && 2 * fitting[0].matches > wanted) {
      place.Fail(Reason::kUnsupportedDump,
                 "this looks like a header, but csv.columns (--columns) says that there is none; "
                 "leave that out, or set csv.headerLine (--header-line) to {}",
                 first.line);
    }
    return std::move(fitting[0]);
  }

  // A sorted file has its header among the rows.
  void CheckLinesAbove(const Candidate& header) {
    int64_t lines = 0;
    for (Position at = top_; at.line < header.start.line;) {
      const std::optional<Candidate> row = RowAt(at, header.separator);
      lines += IsBlank(at) ? 0 : 1;
      at = row ? row->end : NextLine(at);
      if (!row || !CouldBeData(*row)) continue;
      Place{file_, row->start.line}.Fail(
          Reason::kUnsupportedDump,
          "this could be a row, but stands above the header on line {0}; move the header to the "
          "top, or set csv.headerLine (--header-line) to {0} to leave out all that is above it",
          header.start.line);
    }
    if (lines > 0) {
      layout_.notes.push_back(fmt::format("Left out {} above the header on line {}.",
                                          Count(lines, "line"), header.start.line));
    }
  }

  // Returns whether the row has a data row's cells, each of which suits its column. Text suits most
  // columns, so more such cells are needed. An earlier, narrower header has rows below it.
  bool CouldBeData(const Candidate& row) const {
    if (row.matches > 1 && row.matches == row.width) return true;
    if (row.cells.size() < layout_.least_cells) return false;
    Findings findings;
    const Conventions conventions;
    ValueReader values(layout_.columns, options_, layout_.IsCommaSeparated(), conventions,
                       findings);
    size_t filled = 0;
    bool typed = false;
    for (size_t i = 0, column = 0; i < layout_.least_cells; ++i) {
      if (layout_.roles[i] != Role::kLoaded) continue;
      try {
        values.Read(row.cells[i], column);
      } catch (const Error& error) {
        if (error.reason() == Reason::kRowRejected) return false;
      }
      if (!TrimCell(row.cells[i].text).empty()) {
        ++filled;
        typed = typed || !layout_.columns[column].IsStreamed();
      }
      ++column;
    }
    return typed || filled > 1 || 2 * filled > layout_.columns.size();
  }

  std::string_view head_;
  std::string_view file_;
  const CsvOptions& options_;
  const std::vector<TargetColumn>& table_;
  ColumnNames names_;
  std::vector<std::string> stored_;  // The names of the columns that are not generated.
  std::string separators_{kUsualSeparators};
  Position top_;
  Layout layout_;
};

}  // namespace

char SeparatorOf(const CsvOptions& options) {
  const std::string& given = options.separator;
  if (given.empty()) return 0;
  if (EqualsIgnoringCase(given, "tab") || given == "\\t") return '\t';
  if (given.size() == 1 && CanSeparate(given[0])) return given[0];
  throw Error(
      Reason::kInvalidSpec,
      "csv.separator (--separator) must be tab, or one ASCII character other than a letter, "
      "a digit, a quote or a backslash, not {}",
      Shown(given));
}

Layout FindLayout(std::string_view head, std::string_view file, const CsvOptions& options,
                  const std::vector<TargetColumn>& table) {
  return HeaderFinder(head, file, options, table).Find();
}

}  // namespace headroom::csv
