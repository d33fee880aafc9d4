#pragma once

// An archive is a folder of numbered segments. Each is a file of whole transactions and a small
// description, which is written last. docs/reference/point-in-time.md describes the format.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/clock.h"
#include "engine/binlog/events/position.h"
#include "engine/storage/packed_file.h"

namespace headroom::binlog {

// It marks the folder as an archive.
inline constexpr const char* kArchiveFile = ".headroom-archive";
// It says until when the last segment is known to be the last, while nothing is committed.
inline constexpr const char* kIdleFile = ".headroom-idle";

// A place in one server's log.
struct Cursor {
  std::string server;  // It is empty if only the position can say where to go on.
  std::string file;
  uint64_t offset = 0;
  Instant file_time;  // A log that was reset has files of the same names.
};

// Something that no restore can pass.
struct Obstacle {
  std::string what;  // It names the thing, its transaction and its time.
  Position after;    // A dump that has this is past it.
};

// A chain is a run of segments with no gap. Each description says all about its chain up to its own
// end, so that a search reads few of them. Times are by the server's clock.
struct Segment {
  int64_t number = 0;
  int64_t chain = 0;  // The number of its chain's first segment.
  std::string gap;    // It says why the chain does not continue the one before, if there is one.
  Instant began;      // When the first file of the chain was made.
  std::optional<Obstacle> obstacle;  // The last one in the chain.

  Position from;
  Position to;
  Instant since;    // Nothing before the segment is later.
  Instant latest;   // Nothing before its end is later.
  Instant through;  // Nothing that was committed up to then is missing.
  Instant read_at;  // It is later than `through` on a replica, which may lag.

  StoredFile data;  // It has no name if the segment has no transaction.
  int64_t transactions = 0;
  uint64_t start_offset = 0;  // Where it begins in the cursor's file.
  Cursor end;
};

std::string DescriptionName(int64_t number);

// Returns the number of a description's or a data file's name, or nothing for any other.
std::optional<int64_t> NumberIn(std::string_view name);

std::string DescriptionText(const Segment& segment);

// Throws kDumpDamaged or kUnsupportedDump, naming `file`.
Segment ParseDescription(std::string_view text, std::string_view file);

}  // namespace headroom::binlog
