#pragma once

#include <cstdint>
#include <string_view>

#include "engine/binlog/points.h"
#include "engine/replay/restored_schema.h"

namespace headroom {

// Receives what a restore is to apply, in order. Each step has a number that is greater than the
// one before, and the same in every attempt.
class ReplaySink {
 public:
  virtual ~ReplaySink() = default;
  virtual void Format(std::string_view bytes) = 0;
  virtual void Rows(int64_t step, const binlog::TableMap& table, const RowTarget& target,
                    const binlog::Event& event) = 0;
  virtual void Define(int64_t step, const binlog::Query& query, const Definition& definition) = 0;
  virtual void EndSegment(const binlog::Segment& segment) = 0;
};

// Passes the changes of a route to `sink`, and returns how many transactions had any. Throws
// kPointOutOfReach, naming the last point that can be reached, at the first thing that it cannot
// pass.
int64_t WalkRoute(const binlog::Archive& archive, binlog::SegmentReader& reader,
                  const binlog::Route& route, RestoredSchema& schema, ReplaySink& sink);

}  // namespace headroom
