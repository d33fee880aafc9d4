#pragma once

// These functions divide what is left of a dump into units for its shards. They do no I/O.

#include <map>
#include <optional>
#include <vector>

#include "engine/extract/writer/table_dumps.h"

namespace headroom {

struct SizedSpan {
  Span span;
  Bytes bytes = 0;
};

// Estimates the table's size from its statistics, in which the row count is often the fresher
// figure.
Bytes EstimateBytes(const Table& table);

// Returns the work left on the table at `index`. That includes what opening a table costs, and is 0
// only once it is done.
Bytes BytesLeft(const TableWork& work, size_t index);

// Cuts a span whose integer keys run from `low` to `high` into equal ranges of at most `unit`.
// The ends stay as they are, so the parts cover the span whatever its keys turn out to be.
std::vector<SizedSpan> CutEvenly(const SizedSpan& whole, const std::string& low,
                                 const std::string& high, Bytes unit);

struct DumpUnit {
  size_t table = 0;
  std::optional<Span> span;  // It is empty for a whole table that has not been begun.
  Bytes bytes = 0;
};

// Returns the units of each shard, in the order of the tables. `cut` has the spans of the tables
// that were measured, by index, and they replace those tables' pending spans.
std::vector<std::vector<DumpUnit>> AssignUnits(const TableWork& work,
                                               const std::map<size_t, std::vector<SizedSpan>>& cut,
                                               int shards);

}  // namespace headroom
