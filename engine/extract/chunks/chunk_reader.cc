#include "engine/extract/chunks/chunk_reader.h"

#include <algorithm>
#include <utility>

#include "engine/base/row_values.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

[[noreturn]] void ThrowChanged(const Table& table) {
  throw Error(Reason::kSourceChanged, "a wide row of {} changed while it was read in slices",
              table.name.Display());
}

}  // namespace

std::optional<Key> ChunkReader::Read(const Chunk& chunk) {
  std::optional<Key> last;
  const bool can_slice = std::ranges::any_of(table_.columns, &Column::large);
  // Without a key, one segment holds all the wide rows.
  const Bytes whole_bytes = table_.key.empty() ? slice_bytes_ : link_.WholeRowBytes(slice_bytes_);
  for (const Segment& segment : chunk.segments) {
    const Selection rows =
        Selection{table_, chunk.span.partition, segment.condition}.And(table_.where);
    const bool sliced = can_slice && segment.widest_row > whole_bytes && !segment.guessed_narrow &&
                        chunk.limit == 0;
    Cost cost = CostOf(segment, sliced);
    cost.bytes += table_.where_cost;
    const auto ticket = session_.Admit(cost);
    if (!sliced) {
      last = CopyRows(rows, segment, chunk.limit);
    } else if (link_.traits().nested_loop_setting.empty()) {
      CopyRowByRow(rows);
    } else {
      CopySlices(rows, segment.longest_value);
    }
  }
  return last;
}

Cost ChunkReader::CostOf(const Segment& segment, bool sliced) const {
  if (segment.guessed_narrow) {
    // It stops at the first wide row. If the worst case is small, it need not go alone.
    const Cost worst = link_.planner().UnknownCost(table_.MaxRowBytes());
    return worst.bytes > link_.planner().room() / 2 ? worst : Cost{worst.bytes, Cost::Kind::kLong};
  }
  if (!sliced && segment.widest_scanned <= link_.plan().buffer_bytes)
    return link_.planner().NarrowCost();
  const std::string row =
      segment.widest_key.empty() || table_.KeyIsMasked()
          ? "a row of " + table_.name.Display()
          : fmt::format("the row of {} with the key ({})", table_.name.Display(),
                        RowValue(Abbreviate(segment.widest_key, 200)));
  return link_.WideCost(
      SlicesNeedConversion(table_) ? WidePath::kConvertedSlices : WidePath::kSlices,
      segment.widest_scanned, row);
}

std::optional<Key> ChunkReader::CopyRows(const Selection& rows, const Segment& segment,
                                         int64_t limit) {
  const std::string guard =
      segment.guessed_narrow ? NarrowGuard(table_, slice_bytes_, link_.traits().json_storage_size)
                             : "";
  std::string query = RowsQuery(rows.And(guard), limit > 0);
  if (segment.most_rows > 0) query += fmt::format(" LIMIT {}", segment.most_rows + 1);
  if (limit > 0) query += fmt::format(" LIMIT {}", limit);
  int64_t count = 0;
  std::vector<std::string> last_key;
  try {
    session_.connection().Query(query, [&](const Row& row) {
      sink_.WholeRow(row, table_.columns.size());
      if (++count != limit) return;
      for (size_t i = row.size() - table_.key.size(); i < row.size(); ++i)
        last_key.emplace_back(row[i]);
    });
  } catch (const SqlError& error) {
    if (segment.guessed_narrow && error.code() == kSqlOutOfRange) throw EstimateExceeded{};
    throw;
  }
  if (segment.most_rows > 0 && count > segment.most_rows) throw EstimateExceeded{};
  return last_key.empty() ? std::nullopt : std::optional(KeyLiterals(table_, last_key));
}

// SQL promises no order without ORDER BY, so every slice is checked against the one that is due.
void ChunkReader::CopySlices(const Selection& rows, Bytes longest_value) {
  bool in_row = false;
  size_t column = 0;
  size_t field = 0;
  int64_t slice = 0;
  session_.connection().Query(SlicesQuery(rows, longest_value, slice_bytes_), [&](const Row& row) {
    if (row.size() < kSliceSmallColumns) ThrowChanged(table_);
    if (!std::exchange(in_row, true)) {
      sink_.BeginRow();
      column = 0;
      field = kSliceSmallColumns;
      CopySmallColumns(row, column, field);
    }
    const Bytes due = std::min(slice_bytes_, row.Integer(kSliceValueLength) - slice * slice_bytes_);
    if (std::cmp_not_equal(row.Integer(kSliceColumn), column) ||
        row.Integer(kSliceNumber) != slice || std::ssize(row[kSliceBytes]) != due) {
      ThrowChanged(table_);
    }

    if (row.IsNull(kSliceValueLength)) {
      sink_.Null();
    } else {
      if (slice++ == 0) sink_.BeginValue();
      sink_.Append(row[kSliceBytes]);
      if (due == slice_bytes_) return;
      sink_.EndValue();
    }
    slice = 0;
    CopySmallColumns(row, ++column, field);
    in_row = column < table_.columns.size();
    if (!in_row) sink_.EndRow();
  });
  if (in_row) ThrowChanged(table_);
}

void ChunkReader::CopyRowByRow(const Selection& rows) {
  if (table_.key.empty()) {
    throw Error(
        Reason::kRowTooLarge,
        "{} has rows wider than {}, and no key by which to read them in slices; add a unique "
        "index on a NOT NULL integer, string or time",
        table_.name.Display(), FormatSize(slice_bytes_));
  }
  for (Key key;;) {
    std::vector<std::string> fields;
    std::vector<bool> nulls;
    session_.connection().Query(OutlineQuery(rows.And(RangeCondition(table_, key, {}))),
                                [&](const Row& row) {
                                  for (size_t i = 0; i < row.size(); ++i) {
                                    fields.emplace_back(row[i]);
                                    nulls.push_back(row.IsNull(i));
                                  }
                                });
    if (fields.empty()) return;
    key = KeyLiterals(table_, fields);
    sink_.BeginRow();
    size_t field = key.size();
    for (const Column& column : table_.columns) {
      if (nulls[field]) {
        sink_.Null();
      } else if (column.large) {
        CopyValueInSlices({table_, rows.partition, KeyCondition(table_, key)}, column,
                          ParseInteger(fields[field]).value_or(0));
      } else {
        sink_.Value(fields[field]);
      }
      ++field;
    }
    sink_.EndRow();
  }
}

// The session keeps the value in a variable, since the server would read all of it for each slice.
void ChunkReader::CopyValueInSlices(const Selection& row, const Column& column, Bytes length) {
  Connection& connection = session_.connection();
  Bytes copied = 0;
  const auto copy = [&](const Row& slice) {
    sink_.Append(slice[0]);
    copied += std::ssize(slice[0]);
  };
  sink_.BeginValue();
  const std::string value = ValueQuery(row, column);
  if (length > slice_bytes_) {
    connection.Execute(fmt::format("SET @headroom_value = ({})", value));
    for (Bytes offset = 0; offset < length; offset += slice_bytes_) {
      connection.Query(fmt::format("SELECT SUBSTRING(CAST(@headroom_value AS BINARY), {}, {})",
                                   offset + 1, slice_bytes_),
                       copy);
    }
    connection.Execute("SET @headroom_value = NULL");
  } else if (length > 0) {
    connection.Query(fmt::format("SELECT LEFT(({}), {})", value, slice_bytes_), copy);
  }
  if (copied != length) ThrowChanged(table_);
  sink_.EndValue();
}

// Copies the columns up to the next large column.
void ChunkReader::CopySmallColumns(const Row& row, size_t& column, size_t& field) {
  for (; column < table_.columns.size() && !table_.columns[column].large; ++column) {
    CopyValue(row, field++);
  }
}

void ChunkReader::CopyValue(const Row& row, size_t field) {
  row.IsNull(field) ? sink_.Null() : sink_.Value(row[field]);
}

}  // namespace headroom
