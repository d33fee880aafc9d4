#pragma once

// Which folders of a series go. Pure.

#include <ctime>
#include <span>
#include <string>
#include <vector>

#include "engine/base/options.h"

namespace headroom {

// In seconds. A dump that is dated further ahead comes of a wrong clock, and must not be the newest
// until then.
inline constexpr std::time_t kClockSkew = 600;

struct Member {
  enum class State {
    kComplete,
    kDamaged,  // Its manifest lists a file that is not there, or not whole.
    kIncomplete,
    kHalfRemoved,
    kAlien,       // Not of this series, or it cannot be told: `remark` says.
    kUnreadable,  // Headroom's, but not for this process to read: `remark` says.
  };

  std::string name;
  State state = State::kAlien;
  std::string remark;
  std::time_t started = 0;
  std::time_t finished = 0;  // Of an incomplete one, when it was last known to be at work.
  // Hashes, sorted, of each database's name, and of each table's with the condition on its rows.
  std::vector<size_t> parts;
  Content content = Content::kAll;
  std::string request;  // As in its owner marker.

  bool HasManifest() const { return state == State::kComplete || state == State::kDamaged; }
  bool operator==(const Member&) const = default;
};

struct Verdict {
  bool remove = false;
  std::string why;
};

// Newest first.
void SortSeries(std::vector<Member>& members);

// One for each of the sorted members.
std::vector<Verdict> DecidePrune(std::span<const Member> members, const PruneOptions& options,
                                 std::time_t now);

}  // namespace headroom
