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

// How long the last dump of something that has vanished from later dumps is kept.
inline constexpr std::chrono::days kVanishedGrace(30);

struct SeriesMember {
  enum class State {
    kComplete,  // Its files are there, though it may be partial.
    kDamaged,   // Its manifest lists a file that is not there, or not whole.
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
  // Hashes, sorted, of all that it holds: databases, objects, accounts, and each table with the
  // condition on its rows.
  std::vector<size_t> parts;
  Content content = Content::kAll;
  std::string request;  // These two are as the owner marker has them.
  std::string selection;
  bool is_partial = false;
  bool is_proven = false;
  std::optional<std::time_t> outlived;  // It is an earlier PruneDecision::outlived.

  bool HasManifest() const { return state == State::kComplete || state == State::kDamaged; }
};

struct PruneDecision {
  bool remove = false;
  std::string why;
  // A removal holds only if these newer members have their checksums. They are given by their
  // places. The first takes the dump's place, and the others count towards keepLast or hold a part
  // of it.
  std::vector<size_t> relies_on;
  // It is set if newer dumps have lacked something of this one since then.
  std::optional<std::time_t> outlived;
};

// Gives the order of a series, the newest first.
bool IsNewer(const SeriesMember& a, const SeriesMember& b);

// Returns a decision for each of `members`, which must be sorted.
std::vector<PruneDecision> DecidePrune(std::span<const SeriesMember> members,
                                       const PruneOptions& options, std::time_t now);

}  // namespace headroom
