#include "engine/load/loader/row_sender.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "engine/load/loader/checked_send.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/syntax/escape.h"
#include "engine/sql/syntax/latin1.h"

namespace headroom {
namespace {

constexpr size_t kLoadDataBlock = 64 * kKiB;
// MySQL lists no more warnings of a statement for an account without privileges.
constexpr int64_t kListedWarnings = 1024;

// Gives `take` the bytes as the server is to get them.
template <typename Take>
void InParts(bool from_latin1, std::string_view bytes, Take take) {
  constexpr size_t kPart = 16 * kKiB;
  if (!from_latin1) return take(bytes);
  for (size_t at = 0; at < bytes.size(); at += kPart) take(Latin1ToUtf8(bytes.substr(at, kPart)));
}

double ParseDouble(std::string_view text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// Returns the end of the range in place of the float that it is stored as.
std::string_view InRange(std::string_view text, std::string_view least) {
  const double value = ParseDouble(text);
  if (-std::abs(value) != static_cast<float>(ParseDouble(least))) return text;
  return least.substr(value < 0 ? 0 : 1);
}

}  // namespace

RowRange RowRange::From(int64_t index) const {
  RowRange rest{first, count - index, columns};
  for (; index > 0; --index) {
    rest.first.TakeLine();
    for (size_t column = 0; column < columns; ++column) rest.first.TakePiece();
  }
  return rest;
}

RowSender::RowSender(Connection& connection, LoadTarget target, std::string file,
                     const Options& options, Buffer& text)
    : connection_(connection),
      target_(std::move(target)),
      file_(std::move(file)),
      options_(options),
      text_(text),
      load_data_(options.load_data && !target_.columns.empty()) {
  for (const LoadColumn& column : target_.columns) quotes_.push_back(LoadTarget::Quotes(column));
}

// An earlier call may have ended in an error.
void RowSender::Reset() {
  in_value_ = false;
  duplicates_ = {};
  expected_warnings_ = 0;
  found_.clear();
}

Duplicates RowSender::Send(const RowRange& rows) {
  Reset();
  const bool has_decimals = HasDecimals(rows);
  const int64_t most = target_.NeedsEveryWarning()
                           ? std::max<int64_t>(kListedWarnings / target_.generated_columns, 1)
                           : rows.count;
  for (RowRange rest = rows;; rest = rest.From(most)) {
    const RowRange part{rest.first, std::min(rest.count, most), rest.columns};
    load_data_ && !has_decimals ? Load(part) : Insert(part, has_decimals);
    if (rest.count <= most) return duplicates_;
  }
}

void RowSender::Load(const RowRange& rows) {
  RowBatch::Cursor cursor = rows.first;
  int64_t left = rows.count;
  RunChecked(rows, [&] {
    return LoadData(target_.LoadDataStatement(), [&] {
      for (text_.Clear(); left > 0 && text_.size() < kLoadDataBlock; --left) AppendLine(cursor);
      return text_.view();
    });
  });
}

void RowSender::Insert(const RowRange& rows, bool has_decimals) {
  Bytes bytes = std::min(options_.statement_bytes, options_.max_allowed_packet / 4);
  // Its last row may then take three times its size, not twice.
  if (std::ranges::any_of(target_.columns, [](const LoadColumn& each) {
        return each.from_latin1 || each.unless_utf8;
      }))
    bytes = std::min(bytes, 128 * kKiB);
  const int64_t most_rows = std::min(bytes / kStatementBytesPerValue, options_.statement_values) /
                            (std::ssize(target_.columns) + 1);
  const std::string prefix = target_.InsertPrefix();
  RowBatch::Cursor cursor = rows.first;
  for (int64_t left = rows.count; left > 0;) {
    RowRange sent{cursor, 0, rows.columns};
    text_.Clear();
    text_.Append(prefix);
    do {
      if (sent.count > 0) text_.Append(',');
      RowBatch::Cursor ahead = cursor;
      AppendTuple(cursor, has_decimals ? DecimalsOf(ahead) : RowDecimals());
    } while (++sent.count < std::min(left, most_rows) && std::cmp_less(text_.size(), bytes));
    left -= sent.count;
    text_.Append(target_.duplicates.suffix);
    RunChecked(sent, [&] { return connection_.Execute(text_.view()); });
  }
}

Duplicates RowSender::Send(WideRow& row, WidePath path, const RowDecimals& decimals,
                           bool may_roll_back) {
  Reset();
  LoadTarget target = target_;
  for (const auto& [column, arguments] : decimals) target.columns[column].decimals = arguments;
  const auto next_block = [&] {
    for (text_.Clear(); !row.done() && text_.size() < kLoadDataBlock;) {
      const size_t column = row.column();
      AppendField(Take(row), column);
    }
    return text_.view();
  };
  const auto line = [&](int64_t) { return row.line(); };
  if (path == WidePath::kLoadData) {
    RunChecked(1, line, [&] { return LoadData(target.LoadDataStatement(), next_block); });
  } else {
    // MySQL escapes each parameter for its logs, which in UTF-8 takes longer than storing it.
    connection_.Execute("SET SESSION character_set_client = binary");
    RunChecked(1, line, [&] { return InsertStreamed(target.PreparedInsert(), row); });
    connection_.Execute("SET SESSION character_set_client = utf8mb4");
  }
  RowDecimals found = TakeFound(row.line());
  if (found == decimals) return duplicates_;
  if (may_roll_back) throw DecimalsFound{std::move(found)};
  if (std::ranges::none_of(found_, [](const auto& each) { return each.second.needs_digits(); }))
    return duplicates_;
  throw Error(
      Reason::kRowRejected,
      "{}, line {}: the JSON has a number with more digits than a double holds, in a row too "
      "wide to put it back in a table without transactions; make {} an InnoDB table, and "
      "import the rows alone",
      file_, row.line(), target_.table.Display());
}

RowDecimals RowSender::DecimalsOf(WideRow row) {
  Reset();
  while (row.bytes() && !row.done()) Take(row);
  return TakeFound(row.line());
}

RowDecimals RowSender::TakeFound(int64_t line) {
  RowDecimals found;
  Bytes room = kMostDecimalBytes;
  for (auto& [column, of_column] : found_) {
    std::string arguments = ArgumentsFor(of_column, column, line, room);
    if (!arguments.empty()) found[column] = std::move(arguments);
  }
  return found;
}

inline Piece RowSender::AsSent(Piece piece, size_t column) const {
  const LoadColumn& loaded = target_.columns[column];
  if (loaded.replaces && piece.bytes == loaded.replaces->first)
    piece.bytes = loaded.replaces->second;
  if (!loaded.least_float.empty()) piece.bytes = InRange(piece.bytes, loaded.least_float);
  return piece;
}

Piece RowSender::Take(WideRow& row) {
  const size_t column = row.column();
  const Piece piece = AsSent(row.Take(), column);
  if (IsExactJson(column)) found_[column].Add(piece.bytes);
  return piece;
}

bool RowSender::IsExactJson(size_t column) const {
  return target_.json_numbers != JsonNumbers::kText && target_.columns[column].is_json;
}

std::string RowSender::ArgumentsFor(JsonDecimals& decimals, size_t column, int64_t line,
                                    Bytes& room) const {
  decimals.End();
  const bool holds_decimals = target_.json_numbers == JsonNumbers::kDecimals;
  std::string arguments = holds_decimals ? decimals.Arguments(room) : "";
  if (holds_decimals ? room >= 0 : !decimals.needs_digits()) return arguments;
  throw Error(Reason::kRowRejected,
              "{}, line {}: the JSON in {} of {} has {} with more digits than a double holds; make "
              "the column LONGTEXT, and import the rows alone",
              file_, line, target_.columns[column].name, target_.table.Display(),
              holds_decimals ? "more numbers than one statement can put back"
                             : "a number, which this server would round,");
}

// Takes one row off the cursor.
RowDecimals RowSender::DecimalsOf(RowBatch::Cursor& cursor) const {
  RowDecimals found;
  Bytes room = kMostDecimalBytes;
  const int64_t line = cursor.TakeLine();
  for (size_t column = 0; column < target_.columns.size(); ++column) {
    const Piece piece = cursor.TakePiece();
    if (!IsExactJson(column) || !MayHoldDecimals(piece.bytes)) continue;
    JsonDecimals decimals;
    decimals.Add(piece.bytes);
    std::string arguments = ArgumentsFor(decimals, column, line, room);
    if (!arguments.empty()) found[column] = std::move(arguments);
  }
  return found;
}

bool RowSender::HasDecimals(const RowRange& rows) const {
  if (target_.json_numbers == JsonNumbers::kText ||
      std::ranges::none_of(target_.columns, &LoadColumn::is_json))
    return false;
  RowBatch::Cursor cursor = rows.first;
  for (int64_t row = 0; row < rows.count; ++row) {
    if (!DecimalsOf(cursor).empty()) return true;
  }
  return false;
}

// Writing what a dump has for an ENUM's error value gives it back, though with a warning.
void RowSender::ExpectWarnings(const Piece& piece, size_t column) {
  const LoadColumn& loaded = target_.columns[column];
  if (!loaded.warns_on_empty && !loaded.hides_error_value) return;
  if (piece.bytes == kEnumErrorValue ||
      (loaded.warns_on_empty && piece.bytes.empty() && !piece.null))
    ++expected_warnings_;
}

// A value that comes in pieces cannot be judged, so the server checks that it is UTF-8.
bool RowSender::IsLatin1(const Piece& piece, size_t column) {
  const bool is_whole = !std::exchange(in_value_, piece.continues) && !piece.continues;
  const LoadColumn& loaded = target_.columns[column];
  return loaded.from_latin1 || (loaded.unless_utf8 && is_whole && !IsUtf8(piece.bytes));
}

int64_t RowSender::LoadData(const std::string& statement,
                            const std::function<std::string_view()>& next) {
  try {
    return connection_.LoadData(statement, next);
  } catch (const SqlError& error) {
    constexpr std::array<unsigned, 5> kNotAllowed = {1047, 1148, 1235, 3948, 4166};
    const bool is_refusal = std::ranges::count(kNotAllowed, error.code()) > 0 ||
                            Contains(error.what(), "Unsupported 'LOAD DATA");
    if (error.reason() == Reason::kSqlFailed && is_refusal) throw LoadDataRefused{};
    throw;
  }
}

void RowSender::AppendLine(RowBatch::Cursor& cursor) {
  const int64_t line = cursor.TakeLine();
  if (!target_.line_column.empty()) text_.Append(fmt::format("{}\t", line));
  for (size_t column = 0; column < target_.columns.size(); ++column)
    AppendField(AsSent(cursor.TakePiece(), column), column);
}

void RowSender::AppendField(const Piece& piece, size_t column) {
  ExpectWarnings(piece, column);
  if (piece.null) text_.Append("\\N");
  InParts(IsLatin1(piece, column), piece.bytes,
          [&](std::string_view part) { AppendEscaped(text_, part, kLoadDataEscapes); });
  if (!piece.continues) text_.Append(column + 1 == target_.columns.size() ? '\n' : '\t');
}

void RowSender::AppendTuple(RowBatch::Cursor& cursor, const RowDecimals& decimals) {
  const int64_t line = cursor.TakeLine();
  text_.Append('(');
  if (!target_.line_column.empty()) text_.Append(fmt::format("{},", line));
  for (size_t column = 0, values = 0; column < target_.columns.size(); ++column) {
    const Piece piece = AsSent(cursor.TakePiece(), column);
    if (target_.columns[column].dropped) continue;
    if (values++ > 0) text_.Append(',');
    ExpectWarnings(piece, column);
    if (decimals.contains(column)) text_.Append("JSON_SET(");
    text_.Append(piece.null ? std::string_view("NULL") : quotes_[column].first);
    if (piece.null) continue;
    InParts(IsLatin1(piece, column), piece.bytes,
            [&](std::string_view part) { AppendEscaped(text_, part, kSqlEscapes); });
    text_.Append(quotes_[column].second);
    if (decimals.contains(column)) text_.Append(decimals.at(column) + ")");
  }
  text_.Append(')');
}

int64_t RowSender::InsertStreamed(const std::string& statement, WideRow& row) {
  std::vector<bool> streamed;
  std::vector<size_t> parameters;  // Each column's parameter.
  for (const LoadColumn& column : target_.columns) {
    parameters.push_back(streamed.size());
    if (!column.dropped) streamed.push_back(column.is_string);
  }
  StreamedStatement insert(connection_, statement, std::move(streamed));
  const auto packet = static_cast<size_t>(options_.max_allowed_packet / 2);
  for (Bytes value_bytes = 0; !row.done();) {
    const size_t column = row.column();
    const Piece piece = Take(row);
    if (target_.columns[column].dropped) continue;
    ExpectWarnings(piece, column);
    if (piece.null) insert.SetNull(parameters[column]);
    value_bytes += std::ssize(piece.bytes);
    if (value_bytes > options_.max_allowed_packet) {
      throw Error(Reason::kRowTooLarge,
                  "{}, line {}: the value of {} is larger than the server's max_allowed_packet of "
                  "{}; raise "
                  "that, or turn local_infile on",
                  file_, row.line(), target_.columns[column].name,
                  FormatSize(options_.max_allowed_packet));
    }
    InParts(IsLatin1(piece, column), piece.bytes, [&](std::string_view part) {
      for (size_t at = 0; at < part.size(); at += packet)
        insert.Append(parameters[column], part.substr(at, packet));
    });
    if (!piece.continues) value_bytes = 0;
  }
  return insert.Execute();
}

void RowSender::RunChecked(int64_t rows, const std::function<int64_t(int64_t)>& line_of,
                           const std::function<int64_t()>& statement) {
  SendChecked(connection_,
              {.file = file_,
               .table = target_.table,
               .count = rows,
               .line_of = line_of,
               .may_collide = target_.insert != "INSERT" || target_.HandlesDuplicates(),
               .updates = !target_.duplicates.suffix.empty(),
               .target = &target_},
              [&] {
                const int64_t added = statement();
                if (target_.HandlesDuplicates())
                  duplicates_ +=
                      target_.duplicates.Count(rows, added, connection_.DuplicateCount());
                return Sent{added, std::exchange(expected_warnings_, 0)};
              });
}

void RowSender::RunChecked(const RowRange& rows, const std::function<int64_t()>& statement) {
  RunChecked(
      rows.count, [&](int64_t index) { return rows.From(index).first.TakeLine(); }, statement);
}

}  // namespace headroom
