#include "engine/load/loader/row_sender.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/load/loader/checked_send.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/syntax/escape.h"
#include "engine/sql/syntax/latin1.h"

namespace headroom {
namespace {

constexpr size_t kLoadDataBlock = 64 * kKiB;

// Gives `take` the bytes as the server is to get them.
template <typename Take>
void InParts(bool from_latin1, std::string_view bytes, Take take) {
  constexpr size_t kPart = 16 * kKiB;
  if (!from_latin1) return take(bytes);
  for (size_t at = 0; at < bytes.size(); at += kPart) take(Latin1ToUtf8(bytes.substr(at, kPart)));
}

}  // namespace

RowSender::RowSender(Connection& connection, LoadTarget target, std::string file,
                     const Options& options, Buffer& text)
    : connection_(connection),
      target_(std::move(target)),
      file_(std::move(file)),
      options_(options),
      text_(text),
      load_data_(options.load_data && !target_.columns.empty()),
      statement_(load_data_ ? target_.LoadDataStatement() : target_.InsertPrefix()) {
  for (const LoadColumn& column : target_.columns) quotes_.push_back(LoadTarget::Quotes(column));
}

Duplicates RowSender::Send(const RowBatch& batch) {
  RowBatch::Cursor cursor(batch);
  int64_t left = batch.rows();
  if (load_data_) {
    RunChecked({cursor, left}, [&] {
      return LoadData([&] {
        for (text_.Clear(); left > 0 && text_.size() < kLoadDataBlock; --left) AppendLine(cursor);
        return text_.view();
      });
    });
    return {};
  }
  Bytes bytes = std::min(options_.statement_bytes, options_.max_allowed_packet / 4);
  // Its last row may then take three times its size, not twice.
  if (std::ranges::any_of(target_.columns, [](const LoadColumn& each) {
        return each.from_latin1 || each.unless_utf8;
      }))
    bytes = std::min(bytes, 128 * kKiB);
  const int64_t most_rows = bytes / kStatementBytesPerValue / (std::ssize(target_.columns) + 1);
  while (left > 0) {
    Rows rows{cursor, 0};
    text_.Clear();
    text_.Append(statement_);
    do {
      if (rows.count > 0) text_.Append(',');
      AppendTuple(cursor);
    } while (++rows.count < std::min(left, most_rows) && std::cmp_less(text_.size(), bytes));
    left -= rows.count;
    text_.Append(target_.duplicates.suffix);
    RunChecked(rows, [&] { return connection_.Execute(text_.view()); });
  }
  return std::exchange(duplicates_, {});
}

Duplicates RowSender::Send(WideRow& row) {
  const auto next_block = [&] {
    for (text_.Clear(); !row.done() && text_.size() < kLoadDataBlock;) {
      const size_t column = row.column();
      AppendField(row.Take(), column);
    }
    return text_.view();
  };
  const auto line = [&](int64_t) { return row.line(); };
  if (load_data_) {
    RunChecked(1, line, [&] { return LoadData(next_block); });
    return {};
  }
  // MySQL escapes each parameter for its logs, which in UTF-8 takes longer than storing it.
  connection_.Execute("SET SESSION character_set_client = binary");
  RunChecked(1, line, [&] { return InsertStreamed(row); });
  connection_.Execute("SET SESSION character_set_client = utf8mb4");
  return std::exchange(duplicates_, {});
}

// An ENUM's error value reads as "", and writing that gives it back, though with a warning.
void RowSender::ExpectWarnings(const Piece& piece, size_t column) {
  if (piece.bytes.empty() && !piece.null && target_.columns[column].warns_on_empty)
    ++expected_warnings_;
}

// A value that comes in pieces cannot be judged, so the server checks that it is UTF-8.
bool RowSender::IsLatin1(const Piece& piece, size_t column) {
  const bool is_whole = !std::exchange(in_value_, piece.continues) && !piece.continues;
  const LoadColumn& loaded = target_.columns[column];
  return loaded.from_latin1 || (loaded.unless_utf8 && is_whole && !IsUtf8(piece.bytes));
}

int64_t RowSender::LoadData(const std::function<std::string_view()>& next) {
  try {
    return connection_.LoadData(statement_, next);
  } catch (const SqlError& error) {
    constexpr std::array<unsigned, 5> kNotAllowed = {1047, 1148, 1235, 3948, 4166};
    const bool is_refusal = std::ranges::count(kNotAllowed, error.code()) > 0 ||
                            Contains(error.what(), "Unsupported 'LOAD DATA");
    if (error.reason() == Reason::kSqlFailed && is_refusal) throw LoadDataRefused{};
    throw;
  }
}

void RowSender::AppendLine(RowBatch::Cursor& cursor) {
  cursor.TakeLine();
  for (size_t column = 0; column < target_.columns.size(); ++column)
    AppendField(cursor.TakePiece(), column);
}

void RowSender::AppendField(const Piece& piece, size_t column) {
  ExpectWarnings(piece, column);
  if (piece.null) text_.Append("\\N");
  InParts(IsLatin1(piece, column), piece.bytes,
          [&](std::string_view part) { AppendEscaped(text_, part, kLoadDataEscapes); });
  if (!piece.continues) text_.Append(column + 1 == target_.columns.size() ? '\n' : '\t');
}

void RowSender::AppendTuple(RowBatch::Cursor& cursor) {
  cursor.TakeLine();
  text_.Append('(');
  for (size_t column = 0, values = 0; column < target_.columns.size(); ++column) {
    const Piece piece = cursor.TakePiece();
    if (target_.columns[column].dropped) continue;
    if (values++ > 0) text_.Append(',');
    ExpectWarnings(piece, column);
    text_.Append(piece.null ? std::string_view("NULL") : quotes_[column].first);
    if (piece.null) continue;
    InParts(IsLatin1(piece, column), piece.bytes,
            [&](std::string_view part) { AppendEscaped(text_, part, kSqlEscapes); });
    text_.Append(quotes_[column].second);
  }
  text_.Append(')');
}

int64_t RowSender::InsertStreamed(WideRow& row) {
  std::vector<bool> streamed;
  std::vector<size_t> parameters;  // Each column's parameter.
  for (const LoadColumn& column : target_.columns) {
    parameters.push_back(streamed.size());
    if (!column.dropped) streamed.push_back(column.is_string);
  }
  StreamedStatement insert(connection_, target_.PreparedInsert(), std::move(streamed));
  const auto packet = static_cast<size_t>(options_.max_allowed_packet / 2);
  for (Bytes value_bytes = 0; !row.done();) {
    const size_t column = row.column();
    const Piece piece = row.Take();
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
              {file_, target_.table, rows, line_of,
               target_.insert != "INSERT" || target_.HandlesDuplicates(), false,
               !target_.duplicates.suffix.empty()},
              [&] {
                const int64_t added = statement();
                if (target_.HandlesDuplicates())
                  duplicates_ +=
                      target_.duplicates.Count(rows, added, connection_.DuplicateCount());
                return Sent{added, std::exchange(expected_warnings_, 0)};
              });
}

void RowSender::RunChecked(const Rows& rows, const std::function<int64_t()>& statement) {
  const auto line_of = [&](int64_t index) {
    RowBatch::Cursor cursor = rows.first;
    for (; index > 0; --index) {
      cursor.TakeLine();
      for (size_t column = 0; column < target_.columns.size(); ++column) cursor.TakePiece();
    }
    return cursor.TakeLine();
  };
  RunChecked(rows.count, line_of, statement);
}

}  // namespace headroom
