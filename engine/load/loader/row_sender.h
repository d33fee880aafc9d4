#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/load/loader/wide_row.h"
#include "engine/load/plan/json_decimals.h"
#include "engine/load/plan/load_target.h"
#include "engine/sizing/costs.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// This is thrown when LOAD DATA LOCAL itself is refused, as a proxy may do.
struct LoadDataRefused {};

// It has JSON_SET's arguments for each column of a row that needs any.
using RowDecimals = std::map<size_t, std::string>;
// This is thrown once a wide row has been sent without its decimals. The caller must roll back.
struct DecimalsFound {
  RowDecimals decimals;
};

// Some whole rows of a batch, one after another.
struct RowRange {
  // Returns the rows from the one of that index on.
  RowRange From(int64_t index) const;

  RowBatch::Cursor first;
  int64_t count = 0;
  size_t columns = 0;
};

// Sends decoded rows to a table, inside the caller's transaction. A warning or a missing row throws
// kRowRejected with the file and the line; the caller then rolls back.
class RowSender {
 public:
  struct Options {
    bool load_data = false;  // If it is false, rows are sent with INSERT.
    Bytes statement_bytes = 0;
    int64_t statement_values = 0;
    Bytes max_allowed_packet = 0;
  };

  // `text` is scratch space for a statement and one more row, escaped.
  RowSender(Connection& connection, LoadTarget target, std::string file, const Options& options,
            Buffer& text);

  const LoadTarget& target() const { return target_; }

  void AvoidLoadData() { load_data_ = false; }

  RowRange WholeRows(const RowBatch& batch) const {
    return {RowBatch::Cursor(batch), batch.rows(), target_.columns.size()};
  }

  // These send whole rows, or one row in pieces, and return those that were there already.
  Duplicates Send(const RowRange& rows);
  Duplicates Send(const RowBatch& batch) { return Send(WholeRows(batch)); }
  Duplicates Send(WideRow& row, WidePath path, const RowDecimals& decimals = {},
                  bool may_roll_back = true);

  // Returns the decimals of a row that is all in its batch, and none for any other.
  RowDecimals DecimalsOf(WideRow row);

 private:
  void Reset();
  Piece AsSent(Piece piece, size_t column) const;
  Piece Take(WideRow& row);
  bool IsExactJson(size_t column) const;
  std::string ArgumentsFor(JsonDecimals& decimals, size_t column, int64_t line, Bytes& room) const;
  RowDecimals DecimalsOf(RowBatch::Cursor& cursor) const;
  RowDecimals TakeFound(int64_t line);
  bool HasDecimals(const RowRange& rows) const;
  void Load(const RowRange& rows);
  void Insert(const RowRange& rows, bool has_decimals);
  void ExpectWarnings(const Piece& piece, size_t column);
  bool IsLatin1(const Piece& piece, size_t column);
  int64_t LoadData(const std::string& statement, const std::function<std::string_view()>& next);
  void AppendLine(RowBatch::Cursor& cursor);
  void AppendField(const Piece& piece, size_t column);
  void AppendTuple(RowBatch::Cursor& cursor, const RowDecimals& decimals);
  int64_t InsertStreamed(const std::string& statement, WideRow& row);

  // Runs `statement`, which returns the rows that it added. `line_of` maps a row's index to its
  // line.
  void RunChecked(int64_t rows, const std::function<int64_t(int64_t)>& line_of,
                  const std::function<int64_t()>& statement);
  void RunChecked(const RowRange& rows, const std::function<int64_t()>& statement);

  Connection& connection_;
  LoadTarget target_;
  std::string file_;
  Options options_;
  Buffer& text_;
  bool load_data_;
  bool in_value_ = false;          // The last piece did not end its value.
  Duplicates duplicates_;          // Those of the rows that are being sent.
  int64_t expected_warnings_ = 0;  // The warnings that the statement being built should give.
  std::map<size_t, JsonDecimals> found_;  // Those of the wide row that is being sent, by column.
  // The text before and after each column's values.
  std::vector<std::pair<std::string, std::string>> quotes_;
};

}  // namespace headroom
