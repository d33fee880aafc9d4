#pragma once

// These functions build the SQL of a dump, and do no I/O. The server makes every comparison of
// keys, so any collation works.

#include <span>
#include <string>

#include "engine/extract/chunks/chunk.h"
#include "engine/sql/catalog/table.h"

namespace headroom {

// The rows of a table, or of one partition, that meet a condition.
struct Selection {
  const Table& table;
  std::string partition;
  std::string condition;  // It is empty for all rows.

  Selection And(const std::string& other) const;
};

Selection RowsOf(const Table& table, const Span& span);

// `values` are the key's columns as the queries here return them.
Key KeyLiterals(const Table& table, std::span<const std::string> values);

// These three return the conditions `after` < key <= `through`, key >= `first`, and key = `key`.
std::string RangeCondition(const Table& table, const Key& after, const Key& through);
std::string FromCondition(const Table& table, const Key& first);
std::string KeyCondition(const Table& table, const Key& key);
// Returns the condition for the rows that no range holds, because their key has a NULL.
std::string NullKeyCondition(const Table& table);
// Returns a condition on the sum of a row's large columns.
std::string WidthCondition(const Table& table, std::string_view comparison, Bytes bytes);
// Returns a condition that is true of a row no wider than `bytes`. At any other row, the statement
// fails with kSqlOutOfRange before it sends the row, and the session goes on.
std::string NarrowGuard(const Table& table, Bytes bytes, bool has_json_storage_size);

// Returns a query for the keys of the first `count` rows.
std::string KeysQuery(const Selection& rows, int64_t count);

// Returns a query for a key with the highest value in its first column.
std::string LastKeyQuery(const Selection& rows);

// Returns a query for the keys that Traits::region_sample picks from all rows.
std::string SampledKeysQuery(const Selection& rows, std::string_view sample);

// Returns a query for the number of rows.
std::string CountQuery(const Selection& rows);
// Returns a query whose column `rows` has the optimizer's estimate of that. It is not for TiDB.
std::string EstimateQuery(const Selection& rows);

// Returns a query for the average bytes of the first few rows. Large values are guessed, and not
// read.
std::string RowBytesQuery(const Selection& rows);

// Returns a query for the keys of the `count`th row, and of the next. With Traits::streams_rows, a
// field that means nothing may follow each. Other servers would buffer its column for every row
// that they skip.
std::string BoundaryQuery(const Selection& rows, int64_t count, bool streams_rows);

// Returns a query for the key and then the length of each large column, for the first `count` rows.
std::string ProbeQuery(const Selection& rows, int64_t count);

// Returns a query for the length of each large column, for every row.
std::string LengthsQuery(const Selection& rows);

// Returns a query for the number of rows, the bytes of their strings, and the widest row's large
// columns.
std::string TotalsQuery(const Selection& rows);
// Selects the same for one row of large values. It measures each once, since that prints a JSON
// one.
std::string OneRowTotalsQuery(const Selection& rows);

// Returns a query for every column, with one result row for each row. With no columns it selects a
// constant. `with_key` adds the key's values.
std::string RowsQuery(const Selection& rows, bool with_key = false);

// Returns a query for each large value in slices of `slice_bytes`, one slice in each result row.
// The server reads each value once. A result row holds the fields of SliceField and then the row's
// small columns. A value ends with its first short slice, which may be empty. Needs the dialect's
// nested-loop setting.
std::string SlicesQuery(const Selection& rows, Bytes longest_value, Bytes slice_bytes);

enum SliceField : size_t {
  kSliceColumn,
  kSliceNumber,
  kSliceValueLength,
  kSliceBytes,
  kSliceSmallColumns
};

// Returns whether slicing has the server print each row into a temporary table first.
bool SlicesNeedConversion(const Table& table);

// The rest are for a server without nested loops. OutlineQuery() selects the first row's key and
// then its columns, with the length in place of each large value. ValueQuery() selects the bytes of
// one such value.
std::string OutlineQuery(const Selection& rows);
std::string ValueQuery(const Selection& row, const Column& column);

}  // namespace headroom
