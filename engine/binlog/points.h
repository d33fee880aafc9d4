#pragma once

// These functions find a moment in an archive, and the dumps from which it can be reached. They go
// by positions, since a dump's time is by another clock.

#include <optional>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/binlog/archive.h"
#include "engine/dumpfile/manifest.h"
#include "engine/sql/catalog/table_filter.h"

namespace headroom::binlog {

// What a dump says of its place in the log.
struct Anchor {
  // Only the tables that `wanted` selects need be of the snapshot.
  static Anchor Of(const Manifest& manifest, const TableFilter& wanted = TableFilter({}));

  std::string flaw;  // It says why no log can go on from the dump, or is empty.
  bool is_mariadb = false;
  BinlogPosition position;
  Instant taken_at;
};

// Returns the dump's position, if the chain has every transaction since.
std::optional<Position> PositionIn(const Archive& archive, Chain chain, const Anchor& dump);

// Returns the chain's first segment that a restore from that position reads.
int64_t FirstSegmentFor(const Archive& archive, Chain chain, const Position& start);

// A moment between two transactions.
struct Point {
  Chain chain;  // It ends with the segment that holds the moment.
  Position position;
  int64_t transactions = 0;  // How many of that segment's come before it.
  Instant time;              // Nothing before it is later.
};

// Returns the moment in each chain that has it, the newest first. Throws kPointOutOfReach, naming
// what the archive has, if none does.
std::vector<Point> FindPoints(const Archive& archive, SegmentReader& reader,
                              const PointInTime& wanted);

// A stretch of the log that leads from a dump to a point.
struct Route {
  Position start;
  Point end;  // Its chain begins with the first segment that has something which the dump lacks.
};

// Returns the way from the dump to one of the points. If there is none, it says why in `why_not`.
std::optional<Route> FindRoute(const Archive& archive, const std::vector<Point>& points,
                               const Anchor& dump, std::string& why_not);

// Throws kInvalidSpec unless exactly one member is set, and is of its form.
void CheckPoint(const PointInTime& wanted);

}  // namespace headroom::binlog
