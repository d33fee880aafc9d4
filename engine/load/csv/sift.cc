#include "engine/load/csv/sift.h"

namespace headroom {
namespace {

constexpr unsigned kSignal = 1644;  // A trigger has refused the row.

csv::BadRow Describe(const std::string& file, RowRange row, const Error& error) {
  const int64_t line = row.first.TakeLine();
  csv::BadRow bad{
      line, error.reason() == Reason::kRowRejected
                ? error
                : Error(Reason::kRowRejected, "{}, line {}: a trigger refused the row: {}", file,
                        line, error.what())};
  for (size_t column = 0; column < row.columns; ++column) {
    const std::string_view value = row.first.TakePiece().bytes;
    csv::AppendCell(bad.cells, IsUtf8(value) ? std::string(value) : QuoteBytes(value));
  }
  return bad;
}

}  // namespace

bool IsAboutOneRow(const Error& error) {
  const auto* sql = dynamic_cast<const SqlError*>(&error);
  return error.reason() == Reason::kRowRejected || (sql != nullptr && sql->code() == kSignal);
}

bool CanSift(Connection& connection) {
  try {
    connection.Execute("SAVEPOINT headroom_rows");
    return true;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return false;
  }
}

Duplicates Sift(Connection& connection, RowSender& sender, const std::string& file,
                const RowRange& rows, const std::function<void(const csv::BadRow&)>& on_bad_row) {
  Duplicates duplicates;
  for (std::vector<RowRange> waiting = {rows}; !waiting.empty();) {
    const RowRange part = waiting.back();
    waiting.pop_back();
    connection.Execute("SAVEPOINT headroom_rows");
    try {
      duplicates += sender.Send(part);
    } catch (const Error& error) {
      if (!IsAboutOneRow(error)) throw;
      connection.Execute("ROLLBACK TO SAVEPOINT headroom_rows");
      if (part.count == 1) {
        on_bad_row(Describe(file, part, error));
        continue;
      }
      waiting.push_back(part.From(part.count / 2));
      waiting.push_back({part.first, part.count / 2, part.columns});
    }
  }
  return duplicates;
}

}  // namespace headroom
