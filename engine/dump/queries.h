#pragma once

// The SQL of a dump, as pure functions. The server makes every comparison of keys, so any
// collation works.

#include <span>
#include <string>
#include <vector>

#include "engine/dump/chunk.h"
#include "engine/sql/table.h"

namespace headroom {

// `values` are the key's columns as the server sent them.
Key KeyLiterals(const Table& table, std::span<const std::string> values);

// The rows with `after` < key <= `through`.
std::string RangeCondition(const Table& table, const Key& after, const Key& through);

// The keys of the `rows`th row after `after`, and of the next.
std::string BoundaryQuery(const Table& table, const Key& after, int64_t rows);

// The key and then the length of each large column, for the next `rows` rows.
std::string ProbeQuery(const Table& table, const Key& after, int64_t rows);

// For a table with no key: the lengths of the large columns in the rows wider than `bytes`.
std::string WideRowsQuery(const Table& table, Bytes bytes);
std::string WidthCondition(const Table& table, std::string_view comparison, Bytes bytes);

// Every column, a row to a row. With no columns, a constant.
std::string RowsQuery(const Table& table, const Segment& segment);

// Each large value as slices of `slice_bytes`, a slice to a row, for which the server reads the
// value once. A result row holds the fields of SliceField and then the row's small columns. A value
// ends with its first short slice, which may be empty. Needs the dialect's nested-loop setting.
std::string SlicesQuery(const Table& table, const Segment& segment, Bytes slice_bytes);

enum SliceField : size_t {
  kSliceColumn,
  kSliceNumber,
  kSliceValueLength,
  kSliceBytes,
  kSliceSmallColumns
};

// Whether slicing has the server print each row into a temporary table first.
bool SlicesNeedConversion(const Table& table);

}  // namespace headroom
