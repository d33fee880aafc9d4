#include "engine/load/csv/sift.h"

#include <algorithm>

namespace headroom {
namespace {

csv::BadRow Describe(RowRange row, const Error& error) {
  csv::BadRow bad{row.first.TakeLine(), error};
  for (size_t column = 0; column < row.columns; ++column) {
    const std::string_view value = row.first.TakePiece().bytes;
    csv::AppendCell(bad.cells, IsUtf8(value) ? std::string(value) : QuoteBytes(value));
  }
  return bad;
}

}  // namespace

bool CanSift(Connection& connection) {
  try {
    connection.Execute("SAVEPOINT headroom_rows");
    return true;
  } catch (const SqlError& error) {
    if (error.reason() != Reason::kSqlFailed) throw;
    return false;
  }
}

// A rollback gives no ids back, so a part is a small share of the good rows that came just before.
Duplicates Sifter::Sift(Connection& connection, RowSender& sender, RowRange rows,
                        const std::function<void(const csv::BadRow&)>& on_bad_row) {
  sender.AvoidLoadData();
  Duplicates duplicates;
  while (rows.count > 0) {
    const RowRange part{rows.first, std::min(rows.count, 1 + good_rows_ / 8), rows.columns};
    connection.Execute("SAVEPOINT headroom_rows");
    try {
      duplicates += sender.Send(part);
      good_rows_ += part.count;
    } catch (const Error& error) {
      if (error.reason() != Reason::kRowRejected) throw;
      connection.Execute("ROLLBACK TO SAVEPOINT headroom_rows");
      good_rows_ = 0;
      if (part.count > 1) continue;
      on_bad_row(Describe(part, error));
    }
    rows = rows.From(part.count);
  }
  return duplicates;
}

}  // namespace headroom
