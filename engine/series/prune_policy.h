#pragma once

// Which folders of a series go. Pure.

#include <ctime>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/base/options.h"

namespace headroom {

struct Member {
  enum class State {
    kComplete,
    kDamaged,  // Its manifest lists a file that is not there, or not whole.
    kIncomplete,
    kHalfRemoved,
    kAlien,  // Not of this series, or it cannot be told: `remark` says.
  };

  std::string name;
  State state = State::kAlien;
  std::string remark;
  std::time_t started = 0;
  std::time_t finished = 0;  // Of an incomplete one, when it was last known to be at work.
  std::set<std::string> databases;
  Content content = Content::kAll;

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
