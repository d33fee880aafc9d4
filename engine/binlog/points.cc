#include "engine/binlog/points.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/sql/dialect/dialect.h"

namespace headroom::binlog {
namespace {

using Predicate = std::function<bool(const Transaction&)>;

// Moves a point through a segment, up to the first transaction that is left out.
class PointFinder final : public Visitor {
 public:
  PointFinder(Point& point, Predicate is_left_out)
      : point_(point), is_left_out_(std::move(is_left_out)) {}

  bool found() const { return found_; }

  bool OnBegin(const Transaction& transaction) override {
    if (found_) return false;
    found_ = is_left_out_(transaction);
    if (!found_) {
      ++point_.transactions;
      point_.time = std::max(point_.time, transaction.time);
    }
    if (!transaction.id) return false;
    TransactionId reached = *transaction.id;
    // A file's offset also moves between transactions, and a dump's may be anywhere there.
    if (found_ && reached.numbering != Numbering::kFiles) return false;
    if (found_) --reached.number;
    if (reached.numbering == point_.position.numbering()) point_.position.Add(reached);
    return false;
  }

 private:
  Point& point_;
  Predicate is_left_out_;
  bool found_ = false;
};

Point EndOf(const Archive& archive, Chain chain) {
  const Segment last = archive.At(chain.last);
  return {chain, last.to, last.transactions, last.latest};
}

std::optional<Point> PointBefore(const Archive& archive, SegmentReader& reader, Chain chain,
                                 const Predicate& is_left_out) {
  const Segment segment = archive.At(chain.last);
  Point point{chain, segment.from, 0, segment.since};
  PointFinder finder(point, is_left_out);
  reader.Read(segment, finder);
  return finder.found() ? std::optional(point) : std::nullopt;
}

std::optional<Point> PointAt(const Archive& archive, SegmentReader& reader, Chain chain,
                             Instant time) {
  if (time < archive.At(chain.first).since) return std::nullopt;
  const int64_t later =
      archive.Search(chain, [&](const Segment& segment) { return segment.latest > time; });
  if (later <= chain.last) {
    const Instant latest = archive.At(later).latest;
    return PointBefore(archive, reader, {chain.first, later}, [&](const Transaction& transaction) {
      return transaction.time > time && transaction.time <= latest;
    });
  }
  if (time > archive.At(chain.last).through) return std::nullopt;
  return EndOf(archive, chain);
}

std::optional<Point> PointOf(const Archive& archive, SegmentReader& reader, Chain chain,
                             const std::string& text) {
  const auto id = TransactionId::Parse(archive.At(chain.last).to.numbering(), text);
  if (!id) return std::nullopt;
  const int64_t holder =
      archive.Search(chain, [&](const Segment& segment) { return segment.to.Contains(*id); });
  if (holder > chain.last) return std::nullopt;
  return PointBefore(archive, reader, {chain.first, holder},
                     [&](const Transaction& transaction) { return transaction.id == id; });
}

std::string DescribeSpans(const Archive& archive) {
  std::vector<std::string> spans;
  for (const Chain& chain : archive.Chains()) {
    const Segment last = archive.At(chain.last);
    spans.push_back(fmt::format("from {} to {}{}", FormatInstant(archive.At(chain.first).since),
                                FormatInstant(last.through),
                                last.gap.empty() ? "" : " (after a gap: " + last.gap + ")"));
  }
  return spans.empty() ? "is empty" : "reaches " + ListSome(spans, 3);
}

}  // namespace

Anchor Anchor::Of(const Manifest& manifest, const TableFilter& wanted) {
  Anchor anchor{.is_mariadb = Contains(manifest.server_version, "MariaDB"),
                .position = manifest.binlog.value_or(BinlogPosition()),
                .taken_at = ParseInstant(manifest.started_at).value_or(Instant())};
  if (manifest.masked) {
    anchor.flaw = "it is masked";
  } else if (manifest.IsSubset()) {
    anchor.flaw = "it has only some rows";
  } else if (manifest.content != Content::kAll) {
    anchor.flaw = fmt::format("its content is {}", NameOf(manifest.content));
  } else if (manifest.foreign || manifest.consistency == Consistency::kNone ||
             (anchor.position.file.empty() && anchor.position.gtid_set.empty())) {
    anchor.flaw = "it records no position in the binary log";
  }
  for (const DumpedTable& table : manifest.tables) {
    if (anchor.flaw.empty() && !table.consistent && wanted.Matches(table.name))
      anchor.flaw = table.name.Display() + " is not of its snapshot";
  }
  return anchor;
}

// A log that was reset uses its numbers again, and only times tell the two histories apart.
std::optional<Position> PositionIn(const Archive& archive, Chain chain, const Anchor& dump) {
  const Segment last = archive.At(chain.last);
  const Numbering numbering = last.to.numbering();
  const BinlogPosition& place = dump.position;
  const bool by_file = numbering == Numbering::kFiles;
  if (!dump.flaw.empty() || dump.is_mariadb != (numbering == Numbering::kMariadbGtids) ||
      dump.taken_at < std::chrono::floor<std::chrono::seconds>(last.began) ||
      dump.taken_at > last.read_at)
    return std::nullopt;
  // Without a GTID, a position says nothing on another server.
  if (!dump.is_mariadb && (by_file || place.gtid_set.empty()) &&
      place.server_uuid != last.end.server)
    return std::nullopt;
  auto position =
      Position::Parse(numbering, by_file ? place.file + ":" + place.position : place.gtid_set);
  if (!position || !position->Covers(archive.At(chain.first).from) || !last.to.Covers(*position))
    return std::nullopt;
  return position;
}

// A segment that ends where the dump is may still hold what has no ID.
int64_t FirstSegmentFor(const Archive& archive, Chain chain, const Position& start) {
  return std::min(chain.last, archive.Search(chain, [&](const Segment& segment) {
    return segment.to.Covers(start) || !start.Covers(segment.to);
  }));
}

std::vector<Point> FindPoints(const Archive& archive, SegmentReader& reader,
                              const PointInTime& wanted) {
  const std::optional<Instant> time = ParseInstant(wanted.until);
  std::vector<Point> points;
  for (const Chain& chain : archive.Chains()) {
    if (wanted.until == kLatestPoint) return {EndOf(archive, chain)};
    const auto point = time ? PointAt(archive, reader, chain, *time)
                            : PointOf(archive, reader, chain, wanted.before);
    if (point) points.push_back(*point);
  }
  if (!points.empty()) return points;
  throw Error(Reason::kPointOutOfReach, "nothing was changed, because {} is not in {}, which {}",
              wanted.until + wanted.before, archive.folder().location(), DescribeSpans(archive));
}

std::optional<Route> FindRoute(const Archive& archive, const std::vector<Point>& points,
                               const Anchor& dump, std::string& why_not) {
  why_not = dump.flaw;
  if (!why_not.empty()) return std::nullopt;
  for (const Chain& chain : archive.Chains()) {
    const auto point =
        std::ranges::find(points, chain.first, [](const Point& each) { return each.chain.first; });
    const auto start = point == points.end() ? std::nullopt : PositionIn(archive, chain, dump);
    if (!start) continue;
    if (!point->position.Covers(*start)) {
      why_not = "it was taken after that point";
      continue;
    }
    Route route{*start, *point};
    route.end.chain.first = FirstSegmentFor(archive, point->chain, *start);
    return route;
  }
  if (why_not.empty()) {
    why_not = fmt::format(
        "the archive does not go on from it to that point: it is of {}, and the "
        "archive {}",
        FormatInstant(dump.taken_at), DescribeSpans(archive));
  }
  return std::nullopt;
}

void CheckPoint(const PointInTime& wanted) {
  if (wanted.until.empty() == wanted.before.empty()) {
    throw Error(Reason::kInvalidSpec,
                "a point in time needs either until (--until), which may be latest, or before "
                "(--before)");
  }
  if (!wanted.until.empty() && wanted.until != kLatestPoint && !ParseInstant(wanted.until)) {
    throw Error(Reason::kInvalidSpec,
                "until (--until) must be latest, or a time with its zone such as "
                "2026-01-31T08:00:00Z or 2026-01-31T09:00:00+01:00, not \"{}\"",
                Abbreviate(wanted.until, 80));
  }
  const auto parses = [&](Numbering numbering) {
    return TransactionId::Parse(numbering, wanted.before).has_value();
  };
  if (wanted.before.empty() || parses(Numbering::kMysqlGtids) || parses(Numbering::kMariadbGtids) ||
      parses(Numbering::kFiles))
    return;
  throw Error(Reason::kInvalidSpec,
              "before (--before) must be one transaction as headroom changes lists it, not \"{}\"",
              Abbreviate(wanted.before, 80));
}

}  // namespace headroom::binlog
