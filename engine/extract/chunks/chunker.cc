#include "engine/extract/chunks/chunker.h"

#include <algorithm>
#include <numeric>

#include "engine/extract/chunks/closed_ranges.h"
#include "engine/extract/chunks/estimated_ends.h"
#include "engine/extract/chunks/queries.h"
#include "engine/extract/chunks/range_cutter.h"

namespace headroom {
namespace {

constexpr int64_t kSmallTableRows = 2048;

// Returns a segment as wide as the types allow, for rows that were not measured.
Segment Unmeasured(const Table& table, std::string condition, Bytes row_bytes) {
  const Bytes bound = std::min(table.MaxRowBytes(), row_bytes);
  return {std::move(condition), bound, bound, bound};
}

bool MayBeWide(const Table& table, Bytes row_bytes) {
  return table.MaxRowBytes() > row_bytes && std::ranges::any_of(table.columns, &Column::large);
}

// TiDB lists a TEXT as if each character took four bytes, though current builds limit its bytes.
Bytes RowBytesOfNarrowText(const Table& table) {
  Bytes total = 0;
  for (const Column& column : table.columns)
    total += column.max_bytes /
             (column.large && !column.orderable && column.charset == "utf8mb4" ? 4 : 1);
  return total;
}

RangeSizes SizesFor(const ServerLink& link, const CutHints& hints) {
  return {.statement_bytes = 4 * hints.slice_bytes,
          .chunk_bytes = link.plan().batch_bytes,
          .wide_row_bytes = hints.slice_bytes,
          .whole_row_bytes = link.WholeRowBytes(hints.slice_bytes),
          .average_row_bytes = std::max<Bytes>(hints.average_row_bytes, 16)};
}

void ReadKey(const Row& row, std::vector<std::string>& key) {
  for (size_t i = 0; i < key.size(); ++i) key[i] = row[i];
}

void ReadLengths(const Row& row, size_t first, std::vector<Bytes>& lengths) {
  lengths.clear();
  for (size_t i = first; i < row.size(); ++i) lengths.push_back(row.Integer(i));
}

// Unique integers that are `rows` apart have no more rows between them, so where they are dense the
// server need not count them. Returns nothing where they may be sparse, and an empty key where the
// span ends first.
std::optional<Key> FindDenseEnd(Connection& connection, const Selection& rest, int64_t rows) {
  constexpr int64_t kSample = 64;
  const Table& table = rest.table;
  if (table.key.size() != 1 || !table.key[0].integer || !table.where.empty() ||
      table.estimated_rows < kSmallTableRows) {
    return std::nullopt;
  }
  const std::vector<std::string> first = connection.FirstRow(KeysQuery(rest, 1));
  const auto end =
      first.empty() ? std::nullopt : IntegerPlus(KeyLiterals(table, first)[0], rows - 1);
  if (!end) return std::nullopt;
  const Selection beyond = rest.And(RangeCondition(table, {*end}, {}));
  if (connection.FirstRow(KeysQuery(beyond, 1)).empty()) return Key();
  const std::optional<Key> later = FindBoundary(connection, beyond, kSample, /*streams_rows=*/true);
  if (later && IntegerDistance(*end, later->front()) > 2 * kSample) return std::nullopt;
  return Key{*end};
}

Cut WalkKey(Connection& connection, const Table& table, const Span& span, int64_t rows,
            int64_t walked_rows, const std::optional<std::string>& highest, Bytes row_bytes) {
  Cut cut{.chunks = {{span}}};
  Chunk& chunk = cut.chunks.front();
  const Selection rest = RowsOf(table, span).And(table.where);
  std::optional<Key> end = FindDenseEnd(connection, rest, rows);
  if (!end && highest)
    end = EstimateEnd(connection, rest, walked_rows > 0 ? walked_rows : rows, *highest);
  if (!end && walked_rows == 0) {
    chunk.limit = rows;
  } else if (!end) {
    end = FindBoundary(connection, rest, walked_rows, /*streams_rows=*/true);
    chunk.walked = true;
  }
  if (end && !end->empty()) {
    cut.rest = span;
    cut.rest->after = chunk.span.through = *end;
  }
  chunk.segments = {Unmeasured(table, RowsOf(table, chunk.span).condition, row_bytes)};
  return cut;
}

Cut MeasureRange(Connection& connection, const Table& table, const Span& span, int64_t rows,
                 const Plan& plan) {
  RangeCutter cutter(table, span, plan.buffer_bytes, plan.batch_bytes);
  std::vector<std::string> key(table.key.size());
  std::vector<Bytes> lengths;
  int64_t found = 0;
  connection.Query(ProbeQuery(RowsOf(table, span), rows + 1), [&](const Row& row) {
    ReadKey(row, key);
    ReadLengths(row, key.size(), lengths);
    cutter.Add(key, lengths);
    ++found;
  });
  return cutter.Finish(found <= rows);
}

// With no key to address them, the narrow rows and the wide ones each take a pass over the table.
// Without transactions a row could change between the two, so there all count as wide.
Cut MeasureWhole(Connection& connection, const Table& table, const Span& span, Bytes row_bytes) {
  const Selection all = RowsOf(table, span);
  Segment wide{.condition = all.And(WidthCondition(table, ">", row_bytes)).condition};
  std::vector<Bytes> lengths;
  connection.Query(LengthsQuery({table, span.partition, wide.condition}), [&](const Row& row) {
    ReadLengths(row, 0, lengths);
    wide.longest_value = std::max(wide.longest_value, std::ranges::max(lengths));
    wide.widest_row = std::max(wide.widest_row, std::reduce(lengths.begin(), lengths.end()));
  });
  if (wide.widest_row == 0)
    return {.chunks = {{span, {Unmeasured(table, all.condition, row_bytes)}}}};
  wide.widest_scanned = wide.widest_row;
  if (!table.transactional) {
    wide.condition = all.condition;
    wide.longest_value = std::max(wide.longest_value, row_bytes);
    return {.chunks = {{span, {wide}}}};
  }
  Segment narrow =
      Unmeasured(table, all.And(WidthCondition(table, "<=", row_bytes)).condition, row_bytes);
  narrow.widest_scanned = wide.widest_row;
  return {.chunks = {{span, {narrow, wide}}}};
}

}  // namespace

LookAhead LookAheadFor(const Table& table, const Plan& plan, Bytes buffer_pool, bool throttled) {
  constexpr Bytes kReadInASecond = 16 * kMiB;
  // Even if all of such a table became young, it would displace little.
  if (buffer_pool == 0 || table.estimated_bytes <= buffer_pool / 8) return {};
  return {std::clamp(buffer_pool / 8, 4 * kMiB, kReadInASecond),
          !throttled && plan.threads > 1 && plan.threads * kReadInASecond <= buffer_pool / 4};
}

Cut CutSpan(ServerLink& link, Session& session, const Table& table, const Span& span,
            const CutHints& hints) {
  const Plan& plan = link.plan();
  const bool streams_rows = link.traits().streams_rows;
  const bool may_be_wide = MayBeWide(table, plan.buffer_bytes);
  const bool guesses = may_be_wide && hints.guesses_narrow && streams_rows;
  const bool keyed = !table.key.empty() && !span.null_keys;
  const RangeSizes sizes = SizesFor(link, hints);
  const int64_t rows = std::max<int64_t>(16, plan.batch_bytes / sizes.average_row_bytes);
  const int64_t rows_ahead =
      hints.ahead_bytes == 0
          ? rows
          : std::clamp<int64_t>(hints.ahead_bytes / sizes.average_row_bytes, 4, rows);
  Connection& connection = session.connection();

  if ((!may_be_wide || guesses) && (!keyed || streams_rows)) {
    Cut cut{
        .chunks = {{span, {Unmeasured(table, RowsOf(table, span).condition, plan.buffer_bytes)}}}};
    if (keyed) {
      const auto ticket = session.Admit({link.planner().NarrowCost().bytes + table.where_cost});
      cut = WalkKey(connection, table, span, rows, hints.reads_through ? 0 : rows_ahead,
                    hints.highest, plan.buffer_bytes);
    }
    cut.chunks.front().segments.front().guessed_narrow = guesses;
    return cut;
  }

  const auto ticket = session.Admit(may_be_wide ? link.planner().UnknownCost(table.MaxRowBytes())
                                                : link.planner().NarrowCost());
  if (!streams_rows && keyed) return CutClosedRanges(connection, table, span, sizes);
  Cut cut = keyed ? MeasureRange(connection, table, span, rows_ahead, plan)
                  : MeasureWhole(connection, table, span, plan.buffer_bytes);
  for (const Chunk& chunk : cut.chunks) {
    for (const Segment& segment : chunk.segments) session.Measured(segment.widest_scanned);
  }
  return cut;
}

std::optional<Chunk> GuessWhole(const ServerLink& link, const Table& table, const CutHints& hints) {
  if (table.key.empty() || table.KeyIsNullable() || !table.partitions.empty() ||
      !table.where.empty() || MayBeWide(table, hints.slice_bytes)) {
    return std::nullopt;
  }
  const RangeSizes sizes = SizesFor(link, hints);
  int64_t most_rows = std::min(kSmallTableRows, sizes.statement_bytes / sizes.average_row_bytes);
  if (!link.traits().streams_rows)
    most_rows = std::min(most_rows, SafeRows(RowBytesOfNarrowText(table), sizes));
  if (table.estimated_rows >= most_rows / 2) return std::nullopt;
  Chunk chunk{.segments = {Unmeasured(table, "", hints.slice_bytes)}};
  chunk.segments.front().most_rows = most_rows;
  return chunk;
}

}  // namespace headroom
