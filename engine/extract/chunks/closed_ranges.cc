#include "engine/extract/chunks/closed_ranges.h"

#include <algorithm>
#include <utility>

namespace headroom {
namespace {

constexpr size_t kMostRangesPerCut = 256;
constexpr int64_t kOvershoot = 8;
// The store prints JSON to measure it, so ranges that are measured start small.
constexpr int64_t kFirstMeasuredRows = 256;

// Returns the value in two's complement, so that differences come out right for either sign.
uint64_t BitsOf(const std::string& literal) {
  return literal.starts_with('-') ? static_cast<uint64_t>(std::stoll(literal))
                                  : std::stoull(literal);
}

class RangeWalk {
 public:
  RangeWalk(Connection& connection, const Table& table, const Span& span, const RangeSizes& sizes)
      : connection_(connection),
        table_(table),
        sizes_(sizes),
        integer_(table.key.size() == 1 && table.key[0].integer),
        may_be_wide_(table.MaxRowBytes() > sizes.wide_row_bytes &&
                     std::ranges::any_of(table.columns, &Column::large)),
        safe_rows_(SafeRows(table.MaxRowBytes(), sizes)),
        rest_(span),
        chunk_{span} {
    Expect(sizes.average_row_bytes, std::max(safe_rows_, kFirstMeasuredRows));
  }

  Cut Run() && {
    while (bytes_ < sizes_.chunk_bytes && chunk_.segments.size() < kMostRangesPerCut) {
      const End end = NextEnd();
      if (!end.key.empty() && !TryAdd(end.key)) continue;
      if (end.is_last) return {.chunks = {std::move(chunk_)}};
      rest_.after = end.key;
    }
    chunk_.span.through = rest_.after;
    return {{std::move(chunk_)}, rest_};
  }

 private:
  // The end of a range. The key is empty if the span has no more rows.
  struct End {
    Key key;
    bool is_last = false;
  };

  // Measuring is a second pass. It pays where the types alone would allow only tiny ranges.
  void Expect(Bytes row_bytes, int64_t most_measured_rows) {
    row_bytes_ = row_bytes;
    const int64_t wanted = std::max<int64_t>(1, sizes_.statement_bytes / row_bytes);
    measures_ = may_be_wide_ || 4 * safe_rows_ < wanted;
    rows_ = std::min(wanted, measures_ ? most_measured_rows : safe_rows_);
  }

  Selection UpTo(const Key& end) const {
    const Selection rows{
        table_, rest_.partition,
        rest_.after.empty() && !first_.empty() ? FromCondition(table_, first_) : ""};
    return rows.And(RangeCondition(table_, rest_.after, end));
  }

  const std::string& Low() const { return (rest_.after.empty() ? first_ : rest_.after).front(); }

  // Returns the most rows that can lie before `end`. Integers are unique, so their distance bounds
  // that.
  int64_t MostRows(const Key& end) const {
    if (!integer_) return rows_ + 1;
    return static_cast<int64_t>(std::min<uint64_t>(IntegerDistance(Low(), end.front()), rows_)) + 1;
  }

  // Once a query has found the integers dense, the rest of the chunk needs none.
  End NextEnd() {
    const bool has_low = !rest_.after.empty() || !first_.empty();
    if (integer_ && has_low && !rest_.through.empty() && MostRows(rest_.through) <= rows_)
      return {rest_.through, true};
    if (const auto sum = dense_ ? IntegerPlus(Low(), rows_) : std::nullopt) return {{*sum}};
    const auto boundary =
        has_low ? FindBoundary(connection_, UpTo(rest_.through), rows_, /*streams_rows=*/false)
                : std::nullopt;
    End end = boundary ? End{*boundary} : ScanKeys();
    dense_ = integer_ && !end.is_last &&
             std::cmp_less_equal(IntegerDistance(Low(), end.key.front()), 2 * rows_) &&
             (measures_ || !ChunkEndsInGap());
    return end;
  }

  // Sharded ids are dense in short runs that lie far apart. Arithmetic would fill the chunk with
  // empty ranges after each run, which only measuring notices.
  bool ChunkEndsInGap() {
    const auto last = IntegerPlus(Low(), (sizes_.chunk_bytes - bytes_) / row_bytes_);
    if (!last) return false;
    const Selection beyond{table_, rest_.partition, RangeCondition(table_, {*last}, rest_.through)};
    const std::vector<std::string> next = connection_.FirstRow(KeysQuery(beyond, 1));
    return !next.empty() && std::cmp_greater(IntegerDistance(*last, next.front()), rows_);
  }

  // Scans the keys at the span's two ends. It uses neither MAX() nor DESC, because the embedded
  // store reads the present backwards, whatever the snapshot.
  End ScanKeys() {
    std::vector<std::string> values(table_.key.size());
    int64_t found = 0;
    connection_.Query(KeysQuery(UpTo(rest_.through), rows_ + 1), [&](const Row& row) {
      if (++found > rows_) return;
      for (size_t i = 0; i < values.size(); ++i) values[i] = row[i];
      if (found == 1 && rest_.after.empty()) first_ = KeyLiterals(table_, values);
    });
    return {found == 0 ? Key() : KeyLiterals(table_, values), found <= rows_};
  }

  // Returns false if the range is too large. The next is then shorter.
  bool TryAdd(const Key& end) {
    const Selection rows = UpTo(end);
    if (!measures_ || (!may_be_wide_ && MostRows(end) <= safe_rows_)) {
      chunk_.segments.push_back({rows.condition});
      bytes_ += rows_ * row_bytes_;
      Expect(row_bytes_, 4 * rows_);
      return true;
    }
    const bool is_one_row = may_be_wide_ && (rows_ == 1 || end == first_);
    const std::vector<std::string> totals =
        connection_.FirstRow(is_one_row ? OneRowTotalsQuery(rows) : TotalsQuery(rows));
    const auto total = [&](size_t i) { return ParseInteger(totals.at(i)).value_or(0); };
    const int64_t count = total(0);
    const Bytes bytes = total(1) + count * 16 * std::ssize(table_.columns);
    if (count == 0) {
      dense_ = false;
      return true;
    }
    const bool too_large = bytes > 2 * sizes_.statement_bytes && count > 1;
    Expect(bytes / count + 1, too_large ? count / 2 : 4 * rows_);
    if (too_large) {
      dense_ = false;
      return false;
    }
    bytes_ += bytes;
    AddMeasured(rows, count, total(2));
    return true;
  }

  // Narrow rows are read together, and wide ones in slices.
  void AddMeasured(const Selection& rows, int64_t count, Bytes widest) {
    const Bytes limit = sizes_.whole_row_bytes;
    if (widest <= limit || count == 1) {
      chunk_.segments.push_back({rows.condition, widest, widest, widest});
      return;
    }
    const auto where = [&](std::string_view comparison) {
      return rows.And(WidthCondition(table_, comparison, limit)).condition;
    };
    chunk_.segments.push_back({where("<="), limit, limit, widest});
    chunk_.segments.push_back({where(">"), widest, widest, widest});
  }

  Connection& connection_;
  const Table& table_;
  RangeSizes sizes_;
  bool integer_;
  bool may_be_wide_;
  int64_t safe_rows_;
  Bytes row_bytes_ = 0;
  bool measures_ = false;
  int64_t rows_ = 0;  // The number of rows for the next range.
  bool dense_ = false;
  Key first_;  // Stands in for an open lower end.
  Span rest_;
  Chunk chunk_;
  Bytes bytes_ = 0;
};

}  // namespace

int64_t SafeRows(Bytes max_row_bytes, const RangeSizes& sizes) {
  return kOvershoot * sizes.statement_bytes / std::max<Bytes>(max_row_bytes, 1);
}

Cut CutClosedRanges(Connection& connection, const Table& table, const Span& span,
                    const RangeSizes& sizes) {
  return RangeWalk(connection, table, span, sizes).Run();
}

std::optional<Key> FindBoundary(Connection& connection, const Selection& rows, int64_t count,
                                bool streams_rows) {
  std::vector<std::string> key;
  int found = 0;
  connection.Query(BoundaryQuery(rows, count, streams_rows), [&](const Row& row) {
    for (size_t i = key.size(); i < row.size(); ++i) key.emplace_back(row[i]);
    ++found;
  });
  if (found < 2) return std::nullopt;
  return KeyLiterals(rows.table, key);
}

uint64_t IntegerDistance(const std::string& low, const std::string& high) {
  return BitsOf(high) - BitsOf(low);
}

std::optional<std::string> IntegerPlus(const std::string& literal, int64_t step) {
  const uint64_t sum = BitsOf(literal) + step;
  if (literal.starts_with('-')) return std::to_string(static_cast<int64_t>(sum));
  return sum < BitsOf(literal) ? std::nullopt : std::optional(std::to_string(sum));
}

}  // namespace headroom
