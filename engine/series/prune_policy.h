#pragma once

// Decides which folders of a series to remove. This code does no I/O.

#include <ctime>
#include <span>
#include <string>
#include <vector>

#include "engine/base/options.h"

namespace headroom {

// The allowed clock skew in seconds. A dump that is dated further ahead comes from a wrong clock,
// and must not count as the newest until then.
inline constexpr std::time_t kClockSkew = 600;

struct SeriesMember {
  enum class State {
    kComplete,
    kDamaged,  // Its manifest lists a file that is not there, or not whole.
    kIncomplete,
    kHalfRemoved,
    kAlien,       // It is not of this series, or that cannot be told. `remark` says which.
    kUnreadable,  // It is Headroom's, but this process cannot read it. `remark` says why.
  };

  std::string name;
  State state = State::kAlien;
  std::string remark;
  std::time_t started = 0;
  // For an incomplete dump, this is when it was last known to be running.
  std::time_t finished = 0;
  // Hashes, sorted, of each database's name, and of each table's with the condition on its rows.
  std::vector<size_t> parts;
  Content content = Content::kAll;
  std::string request;  // The request as the owner marker has it.

  bool HasManifest() const { return state == State::kComplete || state == State::kDamaged; }
  bool operator==(const SeriesMember&) const = default;
};

struct PruneDecision {
  bool remove = false;
  std::string why;
};

// Sorts the newest first.
void SortSeries(std::vector<SeriesMember>& members);

// Returns a decision for each of `members`, which must be sorted.
std::vector<PruneDecision> DecidePrune(std::span<const SeriesMember> members,
                                       const PruneOptions& options, std::time_t now);

}  // namespace headroom
