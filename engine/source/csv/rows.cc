#include "engine/source/csv/rows.h"

#include <algorithm>
#include <utility>

#include "engine/source/csv/decoder.h"
#include "engine/source/csv/stray_rows.h"
#include "engine/source/csv/values/value_reader.h"
#include "engine/storage/read_ahead.h"

namespace headroom::csv {
namespace {

class Rows final : public RowSource {
 public:
  Rows(std::shared_ptr<const Reading> reading, Source& input, std::string file, Buffer& scratch,
       Observer* observer)
      : reading_(std::move(reading)),
        layout_(reading_->layout),
        file_(std::move(file)),
        observer_(observer),
        findings_(observer != nullptr ? observer->findings : own_findings_),
        decoder_(Ahead(input, bytes_ahead_), file_, reading_->options.encoding),
        cells_(OpenText(input), {scratch.data(), scratch.capacity()}, {file_, layout_.line},
               layout_.syntax),
        values_(layout_.columns, reading_->options, layout_.IsCommaSeparated(),
                reading_->conventions, findings_) {
    for (const TargetColumn& column : layout_.columns) names_.push_back(column.name);
    cells_.Skip(layout_.offset);
  }

  const std::vector<std::string>& columns() const override { return names_; }

  void Fill(RowBatch& batch, int64_t max_rows) override {
    if (batch.open()) {
      ReadRow(batch);
      return;
    }
    while (!batch.open() && !batch.full() && batch.rows() < max_rows) {
      if (!cells_.BeginRow()) return EndFile();
      row_ = {};
      if (std::ranges::binary_search(reading_->skipped_lines, cells_.row_place().line)) {
        while (!cells_.cell().ends_row) cells_.Next();
        continue;
      }
      batch.BeginRow(cells_.row_place().line);
      ReadRow(batch);
    }
  }

 private:
  struct RowState {
    size_t column = 0;
    std::vector<size_t> titles;  // The places of the header's cells that it repeats.
    size_t filled = 0;           // Past the first, they are counted only after a row of totals.
    bool is_statistic = false;
    FirstCell totals;
    bool totals_quoted = false;
    // These describe the value that is being read.
    bool in_value = false;
    std::string_view unsent;
    int64_t length = 0;
    bool in_piece = false;  // The batch has the start of one.
    bool is_bad = false;
    std::string cells;  // They are kept only if the observer wants them.
  };

  // The survey has found the text valid, so later passes take UTF-8 as it is.
  Source& OpenText(Source& input) {
    if (observer_ == nullptr && reading_->options.encoding.empty()) return input;
    return Ahead(decoder_, text_ahead_);
  }

  // The server is idle during the survey, so reading, decoding and parsing each get a thread.
  Source& Ahead(Source& source, std::optional<ReadAhead>& ahead) {
    if (observer_ == nullptr || observer_->spare == nullptr) return source;
    return ahead.emplace(source, *observer_->spare);
  }

  const Cell& NextCell() {
    const bool continues = cells_.cell().continues;
    const Cell& cell = cells_.Next();
    if (observer_ != nullptr && observer_->wants_cells)
      AppendCell(row_.cells, cell.text, continues);
    return cell;
  }

  // Reads up to the row's end, or where the batch has no more room for it.
  void ReadRow(RowBatch& batch) {
    try {
      if (!row_.is_bad) return ReadCells(batch);
    } catch (const Error& error) {
      // A cell that may be endless is read on only if its row could be set aside.
      if (!row_.is_bad || observer_ == nullptr ||
          (!cells_.cell().ends_row && !FinishRow() &&
           reading_->options.max_rejects.value_or(0) == 0))
        throw;
      while (!cells_.cell().ends_row) NextCell();
      observer_->on_bad_row({cells_.row_place().line, error, std::move(row_.cells)});
    }
    if (std::exchange(row_.in_piece, false)) {
      batch.EndValue();
      ++row_.column;
    }
    for (; row_.column < names_.size(); ++row_.column) {
      if (batch.RowRoom() == 0) return;
      batch.BeginValue();
      batch.EndNull();
    }
    batch.EndRow();
  }

  void ReadCells(RowBatch& batch) {
    while (row_.in_value || !cells_.cell().ends_row) {
      if (!row_.in_value) {
        const size_t place = cells_.cells_in_row();
        const Role role = place < layout_.roles.size() ? layout_.roles[place] : Role::kEmpty;
        if (role != Role::kLoaded) {
          PassOver(role);
          continue;
        }
        if (batch.RowRoom() == 0) return;
        BeginValue(batch);
      }
      if (row_.in_value && !Send(batch)) return;
      ++row_.column;
    }
    CheckWidth();
    if (row_.titles.size() == names_.size() && (names_.size() > 1 || !cells_.cell().quoted))
      FailOnHeader();
    has_footer_ = totals_ && !row_.totals && (row_.filled < 2 || row_.is_statistic);
    if (!has_footer_) {
      totals_ = std::move(row_.totals);
      totals_quoted_ = row_.totals_quoted;
    }
    batch.EndRow();
  }

  [[noreturn]] void FailOnHeader() const {
    cells_.row_place().Fail(Reason::kUnsupportedDump,
                            "the header stands here again, as in files that were joined; delete "
                            "this line{}",
                            names_.size() == 1 ? ", or put quotes around it to load it" : "");
  }

  void PassOver(Role role) {
    do {
      const Cell& cell = NextCell();
      if (role == Role::kIgnored && row_.filled == 0) ObserveTotals(cell);
      if (role == Role::kIgnored || TrimCell(cell.text).empty()) continue;
      const std::string shown = ShownValue(cell.text);
      const size_t place = cells_.cells_in_row();
      if (place > layout_.roles.size()) FailOnWidth();
      row_.is_bad = true;
      cells_.cell_place().Fail(
          Reason::kDumpDamaged,
          "cell {} holds {}, but the header gives it no name; quote any cell that holds the "
          "separator, or name the columns with csv.columns (--columns) and csv.headerLine "
          "(--header-line), with - for one to leave out",
          place, shown);
    } while (cells_.cell().continues);
  }

  void BeginValue(RowBatch& batch) {
    const Cell& cell = NextCell();
    Observe(cell);
    CheckQuotes(cell);
    std::optional<std::string_view> value;
    try {
      value = values_.Read(cell, row_.column);
    } catch (const Error& error) {
      if (row_.titles.size() == row_.column + 1) FailOnHeader();
      FailOnCell(error.reason(), ShownValue(cell.text), error.what());
    }
    if (!value) {
      batch.BeginValue();
      batch.EndNull();
      return;
    }
    row_.in_value = true;
    row_.length = 0;
    Queue(*value);
  }

  void Observe(const Cell& cell) {
    if (row_.titles.size() == row_.column) {
      // One title alone is too little to go by, and quotes that the header lacks mark data.
      const bool loosely = names_.size() > 1 && (!cell.quoted || layout_.quoted_header);
      NoteTitle(layout_.titles, cell.text, loosely, row_.titles);
    }
    if ((row_.filled == 0 || totals_) && !TrimCell(cell.text).empty() && ++row_.filled == 1)
      ObserveTotals(cell);
  }

  void ObserveTotals(const Cell& cell) {
    if (totals_ && SpeaksOfStatistics(TrimCell(cell.text))) row_.is_statistic = true;
    if (!SpeaksOfTotals(TrimCell(cell.text))) return;
    row_.totals.Note(cell.line, TrimCell(cell.text));
    row_.totals_quoted = cell.quoted;
  }

  // Many programs write TSV with no quoting. One that quotes leaves no quote in a bare cell.
  void CheckQuotes(const Cell& cell) {
    if (layout_.syntax.separator != '\t' || !layout_.syntax.quotes ||
        !reading_->options.separator.empty()) {
      return;
    }
    if (cell.quoted) quoted_.Note(cell.line, cell.text);
    has_plain_quote_ |= cell.quoted ? Contains(cell.text, "\t") && Contains(cell.text, "\n")
                                    : Contains(cell.text, "\"");
    if (!quoted_ || !has_plain_quote_) return;
    Place{file_, quoted_.line}.Fail(
        Reason::kUnsupportedDump,
        "the quotes around {} could be part of the text, as line {} suggests; set csv.noQuotes "
        "(--no-quotes) if they are, or csv.separator (--separator) to tab if they are not",
        ShownValue(quoted_.text), cell.line);
  }

  void Queue(std::string_view piece) {
    const TargetColumn& column = layout_.columns[row_.column];
    row_.unsent = piece;
    // A last piece that fits by its bytes needs no counting.
    if (!cells_.cell().continues && row_.length + std::ssize(piece) <= column.longest) return;
    row_.length += column.counts_characters
                       ? std::ranges::count_if(piece, [](char c) { return (c & 0xC0) != 0x80; })
                       : std::ssize(piece);
    if (row_.length <= column.longest) return;
    const Cell& cell = cells_.cell();
    FailOnCell(
        Reason::kRowRejected, "the cell",
        fmt::format("is longer than the limit of {} that {} sets; {}shorten it, or widen the "
                    "column",
                    Count(column.longest, column.counts_characters ? "character" : "byte"),
                    column.declared, cell.quoted ? "look for an unclosed quote, " : ""));
  }

  // Returns false if the value goes on in another batch.
  bool Send(RowBatch& batch) {
    size_t room = batch.RowRoom();
    batch.BeginValue();
    row_.in_piece = true;
    while (true) {
      const std::string_view part = row_.unsent.substr(0, room);
      batch.value().Append(part);
      room -= part.size();
      row_.unsent.remove_prefix(part.size());
      if (!row_.unsent.empty()) {
        batch.EndPiece();
        row_.in_piece = false;
        return false;
      }
      if (!cells_.cell().continues) break;
      Queue(NextCell().text);
    }
    batch.EndValue();
    row_.in_value = row_.in_piece = false;
    return true;
  }

  // An empty cell past the header's may be what a stray separator has pushed out.
  void CheckWidth() {
    const size_t cells = cells_.cells_in_row();
    if (cells < layout_.least_cells || cells > layout_.roles.size()) FailOnWidth();
  }

  // Reads on to the row's end, unless a cell may be endless. Returns true if it got there.
  bool FinishRow() {
    while (!cells_.cell().ends_row && !cells_.cell().continues) NextCell();
    return cells_.cell().ends_row;
  }

  [[noreturn]] void FailOnWidth() {
    FinishRow();
    row_.is_bad = true;
    const Place place = cells_.row_place();
    const size_t cells = cells_.cells_in_row();
    const bool more = cells > layout_.roles.size();
    place.Fail(
        Reason::kDumpDamaged,
        "the row has {} where {} has {}; {}, or set csv.separator (--separator) if that is "
        "not {}",
        Count(static_cast<int64_t>(cells), "cell"),
        reading_->options.columns.empty() ? "the header" : "csv.columns (--columns)",
        more ? layout_.roles.size() : layout_.least_cells,
        more ? "quote any cell that holds the separator, end the header with one if every row does"
             : "complete or delete it, quote any cell that holds a line break",
        Shown({&layout_.syntax.separator, 1}));
  }

  // A cell that is in the wrong place is the likelier cause, where the row shows that.
  [[noreturn]] void FailOnCell(Reason reason, const std::string& cell, const std::string& problem) {
    const Place place = cells_.cell_place();
    if (FinishRow()) CheckWidth();
    row_.is_bad = true;
    place.Fail(reason, "{} in the column {} {}{}", cell, names_[row_.column], problem,
               row_.totals ? ", or delete the line if it is a row of totals" : "");
  }

  void EndFile() {
    findings_.empty_rows = cells_.empty_rows();
    if (!totals_ || names_.size() == 1) return;
    findings_.totals = totals_;
    if (totals_quoted_ || !layout_.syntax.quotes) return;
    Place{file_, totals_.line}.Fail(Reason::kUnsupportedDump,
                                    "the last row{} starts with {}, as a row of totals does; "
                                    "delete {}, or put quotes around that cell to load it",
                                    has_footer_ ? " above a footer" : "", ShownValue(totals_.text),
                                    has_footer_ ? "it and the footer" : "it");
  }

  std::shared_ptr<const Reading> reading_;
  const Layout& layout_;
  std::string file_;
  Observer* observer_;
  Findings own_findings_;
  Findings& findings_;
  std::optional<ReadAhead> bytes_ahead_;
  Decoder decoder_;
  std::optional<ReadAhead> text_ahead_;
  CellReader cells_;
  ValueReader values_;
  std::vector<std::string> names_;
  RowState row_;
  // These two are of the last good row that is no footer.
  FirstCell totals_;
  bool totals_quoted_ = false;
  bool has_footer_ = false;
  FirstCell quoted_;
  bool has_plain_quote_ = false;
};

}  // namespace

std::unique_ptr<RowSource> OpenRows(std::shared_ptr<const Reading> reading, Source& input,
                                    const std::string& file, Buffer& scratch, Observer* observer) {
  return std::make_unique<Rows>(std::move(reading), input, file, scratch, observer);
}

}  // namespace headroom::csv
