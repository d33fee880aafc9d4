#include "engine/dump/chunker.h"

#include <algorithm>
#include <numeric>

#include "engine/dump/queries.h"

namespace headroom {
namespace {

// What the types allow, where nothing was measured.
Segment Unmeasured(const Table& table, std::string condition, Bytes row_bytes) {
  const Bytes bound = std::min(table.MaxRowBytes(), row_bytes);
  return {std::move(condition), bound, bound, bound};
}

void ReadKey(const Row& row, std::vector<std::string>& key) {
  for (size_t i = 0; i < key.size(); ++i) key[i] = row[i];
}

void ReadLengths(const Row& row, size_t first, std::vector<Bytes>& lengths) {
  lengths.clear();
  for (size_t i = first; i < row.size(); ++i) lengths.push_back(row.Integer(i));
}

Cut WalkKey(Connection& connection, const Table& table, const Key& after, int64_t rows,
            Bytes row_bytes) {
  std::vector<std::string> key(table.key.size());
  int found = 0;
  connection.Query(BoundaryQuery(table, after, rows), [&](const Row& row) {
    if (found++ == 0) ReadKey(row, key);
  });
  Cut cut;
  if (found == 2) cut.rest = KeyLiterals(table, key);
  cut.chunks = {
      {Unmeasured(table, RangeCondition(table, after, cut.rest.value_or(Key())), row_bytes)}};
  return cut;
}

Cut MeasureRange(Connection& connection, const Table& table, const Key& after, int64_t rows,
                 const Plan& plan) {
  RangeCutter cutter(table, after, plan.buffer_bytes, plan.batch_bytes);
  std::vector<std::string> key(table.key.size());
  std::vector<Bytes> lengths;
  int64_t found = 0;
  connection.Query(ProbeQuery(table, after, rows + 1), [&](const Row& row) {
    ReadKey(row, key);
    ReadLengths(row, key.size(), lengths);
    cutter.Add(key, lengths);
    ++found;
  });
  return cutter.Finish(found <= rows);
}

// With no key to address them, the narrow rows and the wide ones each take a pass over the table.
Cut MeasureWhole(Connection& connection, const Table& table, Bytes row_bytes) {
  Segment wide{.condition = WidthCondition(table, ">", row_bytes)};
  std::vector<Bytes> lengths;
  connection.Query(WideRowsQuery(table, row_bytes), [&](const Row& row) {
    ReadLengths(row, 0, lengths);
    wide.longest_value = std::max(wide.longest_value, std::ranges::max(lengths));
    wide.widest_row = std::max(wide.widest_row, std::reduce(lengths.begin(), lengths.end()));
  });
  if (wide.widest_row == 0) return {.chunks = {{Unmeasured(table, "", row_bytes)}}};
  Segment narrow = Unmeasured(table, WidthCondition(table, "<=", row_bytes), row_bytes);
  narrow.widest_scanned = wide.widest_scanned = wide.widest_row;
  return {.chunks = {{narrow, wide}}};
}

}  // namespace

Cut CutTable(JobContext& context, Session& session, const Table& table, const Key& after,
             Bytes average_row_bytes) {
  const Plan& plan = context.plan();
  const bool may_be_wide =
      table.MaxRowBytes() > plan.buffer_bytes && std::ranges::any_of(table.columns, &Column::large);
  if (!may_be_wide && table.key.empty())
    return {.chunks = {{Unmeasured(table, "", plan.buffer_bytes)}}};

  const int64_t rows =
      std::max<int64_t>(16, plan.batch_bytes / std::max<Bytes>(average_row_bytes, 16));
  const auto ticket =
      session.Admit(may_be_wide ? context.UnknownCost(table.MaxRowBytes()) : context.NarrowCost());
  if (!may_be_wide) return WalkKey(session.connection(), table, after, rows, plan.buffer_bytes);
  Cut cut = table.key.empty() ? MeasureWhole(session.connection(), table, plan.buffer_bytes)
                              : MeasureRange(session.connection(), table, after, rows, plan);
  for (const Chunk& chunk : cut.chunks) {
    for (const Segment& segment : chunk) session.Measured(segment.widest_scanned);
  }
  return cut;
}

}  // namespace headroom
