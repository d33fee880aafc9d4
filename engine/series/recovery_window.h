#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "engine/base/progress.h"
#include "engine/binlog/archive.h"

namespace headroom {

struct Coverage {
  RecoveryWindow window;
  // No dump needs a segment before this one. It is empty unless that is certain.
  std::optional<int64_t> first_needed;
};

// Returns the last thing up to that segment that no restore can pass, in a sentence, or "".
std::string DescribeBreak(const binlog::Segment& last);

// Finds what the dumps at and below `dumps` can restore with the archive, which must not be empty.
Coverage SurveyCoverage(const binlog::Archive& archive, const std::string& dumps, Bytes memory,
                        const std::stop_token& stop);

// Removes the segments from the archive's `first` up to `first_kept`, the oldest first.
void RemoveSegments(Storage& folder, int64_t first, int64_t first_kept);

}  // namespace headroom
