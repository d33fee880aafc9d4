#pragma once

#include <string>
#include <vector>

#include "engine/load/loader/wide_row.h"
#include "engine/load/plan/load_target.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// This is thrown when LOAD DATA LOCAL itself is refused, as a proxy may do.
struct LoadDataRefused {};

// Sends decoded rows to a table, inside the caller's transaction. A warning or a missing row throws
// kRowRejected with the file and the line; the caller then rolls back.
class RowSender {
 public:
  struct Options {
    bool load_data = false;  // If it is false, rows are sent with INSERT.
    Bytes statement_bytes = 0;
    Bytes max_allowed_packet = 0;
  };

  // `text` is scratch space for a statement and one more row, escaped.
  RowSender(Connection& connection, LoadTarget target, std::string file, const Options& options,
            Buffer& text);

  const LoadTarget& target() const { return target_; }

  // These send the batch's whole rows, or one row, and return those that were there already.
  Duplicates Send(const RowBatch& batch);
  Duplicates Send(WideRow& row);

 private:
  // Some of a batch's rows: those of one statement.
  struct Rows {
    RowBatch::Cursor first;
    int64_t count;
  };

  void ExpectWarnings(const Piece& piece, size_t column);
  bool IsLatin1(const Piece& piece, size_t column);
  int64_t LoadData(const std::function<std::string_view()>& next);
  void AppendLine(RowBatch::Cursor& cursor);
  void AppendField(const Piece& piece, size_t column);
  void AppendTuple(RowBatch::Cursor& cursor);
  int64_t InsertStreamed(WideRow& row);

  // Runs `statement`, which returns the rows that it added. `line_of` maps a row's index to its
  // line.
  void RunChecked(int64_t rows, const std::function<int64_t(int64_t)>& line_of,
                  const std::function<int64_t()>& statement);
  void RunChecked(const Rows& rows, const std::function<int64_t()>& statement);

  Connection& connection_;
  LoadTarget target_;
  std::string file_;
  Options options_;
  Buffer& text_;
  bool load_data_;
  bool in_value_ = false;          // The last piece did not end its value.
  Duplicates duplicates_;          // Those of the rows that are being sent.
  int64_t expected_warnings_ = 0;  // The warnings that the statement being built should give.
  std::string statement_;          // LOAD DATA, or the start of an INSERT.
  // The text before and after each column's values.
  std::vector<std::pair<std::string, std::string>> quotes_;
};

}  // namespace headroom
