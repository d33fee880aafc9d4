#include "engine/extract/spread/splitter.h"

#include <algorithm>

#include "engine/extract/chunks/closed_ranges.h"
#include "engine/extract/chunks/queries.h"

namespace headroom {
namespace {

// Neighbouring ranges go to different shards, which evens out gaps of this order.
constexpr double kSparsestIntegers = 8;
constexpr int64_t kLongestStep = 65'536;  // Rows that one statement passes over.

using Parts = std::vector<SizedSpan>;

// The number of parts must be even.
Parts JoinPairs(const Parts& parts) {
  Parts joined;
  for (size_t i = 0; i < parts.size(); i += 2) {
    SizedSpan& pair = joined.emplace_back(parts[i]);
    pair.span.through = parts[i + 1].span.through;
    pair.bytes += parts[i + 1].bytes;
  }
  return joined;
}

class Splitter {
 public:
  Splitter(ServerLink& link, Session& session, const Table& table, Bytes unit)
      : link_(link), session_(session), table_(table), unit_(unit) {}

  // The result is empty unless the keys are dense integers. Then their distances tell each span's
  // size.
  std::vector<Parts> ByArithmetic(const std::vector<Span>& spans, Bytes bytes) {
    if (table_.key.size() != 1 || !table_.key[0].integer) return {};
    std::vector<Ends> ends;
    double keys = 0;
    for (const Span& span : spans) keys += ends.emplace_back(EndsOf(span)).keys;
    // The keys of each partition may range as far as those of the whole table.
    const auto ranges = static_cast<double>(std::max<size_t>(table_.partitions.size(), 1));
    if (keys > kSparsestIntegers * ranges * static_cast<double>(table_.estimated_rows)) return {};

    std::vector<Parts> parts;
    for (size_t i = 0; i < spans.size(); ++i) {
      const double share = ends[i].keys / std::max(keys, 1.0);
      const SizedSpan whole{spans[i], static_cast<Bytes>(share * static_cast<double>(bytes))};
      parts.push_back(ends[i].keys > 0 ? CutEvenly(whole, ends[i].low, ends[i].high, unit_)
                                       : Parts{whole});
    }
    return parts;
  }

  // The result is empty where Regions are too few to tell. A sample always covers a whole table or
  // partition.
  Parts ByRegions(const SizedSpan& whole) {
    const Span& span = whole.span;
    if (link_.traits().region_sample.empty() || !span.after.empty() || !span.through.empty())
      return {};
    const int64_t wanted = (whole.bytes + unit_ - 1) / unit_;
    const std::vector<Key> starts = SampleRegions(span, 4 * wanted);
    const int64_t count = std::min(wanted, std::ssize(starts));
    if (count < std::min<int64_t>(wanted, int64_t{2} * link_.planner().shard_plan().pods))
      return {};

    Parts parts = {{span}};
    for (int64_t i = 1; i < count; ++i) {
      Span part = parts.back().span;
      part.through = starts[i * starts.size() / count];
      // Samples have come out of order and repeated. A row in the range proves its ends in order.
      if (FirstKey(KeysQuery(RowsOf(table_, part), 1)).empty()) continue;
      Append(parts, part.through);
    }
    for (SizedSpan& part : parts) part.bytes = whole.bytes / std::ssize(parts);
    return parts;
  }

  Parts ByWalking(const SizedSpan& whole, Bytes all_bytes) {
    const Bytes row_bytes = EstimateBytes(table_) / std::max<int64_t>(table_.estimated_rows, 1) + 1;
    int64_t rows = std::max<int64_t>(1, unit_ / row_bytes);
    // Statistics may be far too low, and the parts must stay few and even.
    const int64_t most_parts =
        8 * (all_bytes / unit_ + int64_t{2} * link_.planner().shard_plan().pods);
    Parts parts = {{whole.span}};
    Span ahead = whole.span;
    for (int64_t walked = 0;;) {
      const int64_t step = std::min(rows - walked, kLongestStep);
      const auto ticket = session_.Admit(link_.planner().NarrowCost());
      const auto end = FindBoundary(session_.connection(), RowsOf(table_, ahead), step,
                                    link_.traits().streams_rows);
      parts.back().bytes = (walked + (end ? step : step / 2)) * row_bytes;
      if (!end) break;
      ahead.after = *end;
      walked = (walked + step) % rows;
      if (walked > 0) continue;
      if (std::ssize(parts) == most_parts) {
        parts = JoinPairs(parts);
        rows *= 2;
      }
      Append(parts, *end);
    }
    return parts;
  }

 private:
  struct Ends {
    std::string low;
    std::string high;
    double keys = 0;
  };

  // Ends the last part at `end`, and gives the rest of it to a new one.
  static void Append(Parts& parts, const Key& end) {
    Span rest = parts.back().span;
    rest.after = parts.back().span.through = end;
    parts.push_back({std::move(rest)});
  }

  Key FirstKey(const std::string& query) {
    const auto ticket = session_.Admit(link_.planner().NarrowCost());
    const std::vector<std::string> values = session_.connection().FirstRow(query);
    return values.empty() ? Key() : KeyLiterals(table_, values);
  }

  Ends EndsOf(const Span& span) {
    if (span.null_keys) return {};
    const Selection rows = RowsOf(table_, span);
    const Key low = span.after.empty() ? FirstKey(KeysQuery(rows, 1)) : span.after;
    const Key high = span.through.empty() ? FirstKey(LastKeyQuery(rows)) : span.through;
    if (low.empty() || high.empty()) return {};
    return {low[0], high[0], static_cast<double>(IntegerDistance(low[0], high[0]))};
  }

  // Returns evenly spaced keys, fewer than twice `enough`.
  std::vector<Key> SampleRegions(const Span& span, int64_t enough) {
    std::vector<Key> starts;
    std::vector<std::string> values(table_.key.size());
    int64_t seen = 0;
    int64_t stride = 1;
    const auto ticket = session_.Admit(link_.planner().NarrowCost());
    session_.connection().Query(
        SampledKeysQuery({table_, span.partition}, link_.traits().region_sample),
        [&](const Row& row) {
          if (seen++ % stride != 0) return;
          for (size_t i = 0; i < values.size(); ++i) values[i] = row[i];
          starts.push_back(KeyLiterals(table_, values));
          if (std::ssize(starts) < 2 * enough) return;
          for (int64_t i = 1; i < enough; ++i) starts[i] = starts[2 * i];
          starts.resize(enough);
          stride *= 2;
        });
    return starts;
  }

  ServerLink& link_;
  Session& session_;
  const Table& table_;
  Bytes unit_;
};

}  // namespace

std::vector<std::vector<SizedSpan>> SplitSpans(ServerLink& link, Session& session,
                                               const Table& table, const std::vector<Span>& spans,
                                               Bytes bytes, Bytes unit) {
  Splitter splitter(link, session, table, unit);
  std::vector<Parts> parts = splitter.ByArithmetic(spans, bytes);
  if (!parts.empty()) return parts;
  for (const Span& span : spans) {
    const SizedSpan whole{span, bytes / std::ssize(spans)};
    // What an earlier attempt has cut for all shards is not worth a walk.
    const bool is_cut = (!span.after.empty() || !span.through.empty()) &&
                        std::ssize(spans) >= int64_t{4} * link.planner().shard_plan().pods;
    if (table.key.empty() || span.null_keys || whole.bytes <= unit || is_cut) {
      parts.push_back({whole});
    } else if (parts.emplace_back(splitter.ByRegions(whole)).empty()) {
      parts.back() = splitter.ByWalking(whole, bytes);
    }
  }
  return parts;
}

}  // namespace headroom
