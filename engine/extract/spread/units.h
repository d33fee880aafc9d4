#pragma once

// What is left of a dump, as units for its shards. Pure.

#include <map>
#include <optional>
#include <vector>

#include "engine/extract/writer/table_dumps.h"

namespace headroom {

struct SizedSpan {
  Span span;
  Bytes bytes = 0;
};

// By statistics, of which the count of rows is often the fresher.
Bytes EstimateBytes(const Table& table);

// Of the table at `index`. It includes what opening a table costs, and is 0 only once it is done.
Bytes BytesLeft(const TableWork& work, size_t index);

// Cuts a span whose integer keys run from `low` to `high` into equal ranges of at most `unit`.
// The ends stay as they are, so the parts cover the span whatever its keys turn out to be.
std::vector<SizedSpan> CutEvenly(const SizedSpan& whole, const std::string& low,
                                 const std::string& high, Bytes unit);

struct DumpUnit {
  size_t table = 0;
  std::optional<Span> span;  // Empty for a whole table that has not been begun.
  Bytes bytes = 0;
};

// The units of each shard, in the order of the tables. `cut` has the tables, by index, that were
// measured: its spans take the place of their pending ones.
std::vector<std::vector<DumpUnit>> AssignUnits(const TableWork& work,
                                               const std::map<size_t, std::vector<SizedSpan>>& cut,
                                               int shards);

}  // namespace headroom
