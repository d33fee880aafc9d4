#include "engine/series/prune_policy.h"

#include <algorithm>
#include <tuple>

#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

using State = SeriesMember::State;

// Between two attempts nothing locks a folder, and a failed run may yet be resumed.
constexpr std::chrono::hours kGrace(24);

// What a later dump by the same command lacks has been dropped. Any other must hold it all.
bool Replaces(const SeriesMember& newer, const SeriesMember& older) {
  if (newer.state != State::kComplete) return false;
  if (newer.request == older.request) return true;
  return (newer.content == Content::kAll || newer.content == older.content) &&
         std::ranges::includes(newer.parts, older.parts);
}

class Judge {
 public:
  Judge(const PruneOptions& options, std::time_t now) : options_(options), now_(now) {}

  PruneDecision Decide(const SeriesMember& member, std::span<const SeriesMember> newer) const {
    if (member.state == State::kAlien || member.state == State::kUnreadable)
      return {false, member.remark};
    if (member.state == State::kHalfRemoved) return {true, "an earlier prune began to remove it"};
    if (std::ranges::count(options_.keep, member.name) > 0) return {false, "it is pinned"};
    if (IsAhead(member)) return {false, "its time is in the future"};
    return member.state == State::kIncomplete ? DecideLeftover(member, newer)
                                              : DecideFinished(member, newer);
  }

 private:
  bool IsAhead(const SeriesMember& member) const { return member.started > now_ + kClockSkew; }

  std::chrono::seconds AgeOf(const SeriesMember& member) const {
    return std::chrono::seconds(now_ - member.finished);
  }
  bool IsTooOld(const SeriesMember& member) const {
    return options_.max_age && AgeOf(member) > *options_.max_age;
  }

  PruneDecision DecideFinished(const SeriesMember& member,
                               std::span<const SeriesMember> newer) const {
    const auto replacements = std::ranges::count_if(
        newer, [&](const SeriesMember& each) { return !IsAhead(each) && Replaces(each, member); });
    if (replacements > 0 && options_.keep_last && replacements >= *options_.keep_last)
      return {true, "it has " + Count(replacements, "newer complete dump")};
    if (replacements > 0 && IsTooOld(member))
      return {true, "it is older than " + FormatDuration(*options_.max_age)};
    if (member.state == State::kDamaged) return {false, "it does not count: " + member.remark};
    return {false, replacements == 0 ? "no newer dump replaces it" : "it is within the limits"};
  }

  PruneDecision DecideLeftover(const SeriesMember& member,
                               std::span<const SeriesMember> newer) const {
    const auto is_run = [&](const SeriesMember& each) {
      return (each.HasManifest() || each.state == State::kIncomplete) && !IsAhead(each);
    };
    if (AgeOf(member) > kGrace && (IsTooOld(member) || std::ranges::any_of(newer, is_run)))
      return {true, "it is what a failed run left"};
    return {false, "it is incomplete, and its run may go on"};
  }

  const PruneOptions& options_;
  std::time_t now_;
};

}  // namespace

void SortSeries(std::vector<SeriesMember>& members) {
  std::ranges::sort(members, std::greater(), [](const SeriesMember& member) {
    return std::tie(member.started, member.finished, member.name);
  });
}

std::vector<PruneDecision> DecidePrune(std::span<const SeriesMember> members,
                                       const PruneOptions& options, std::time_t now) {
  const Judge judge(options, now);
  std::vector<PruneDecision> decisions;
  decisions.reserve(members.size());
  for (size_t i = 0; i < members.size(); ++i)
    decisions.push_back(judge.Decide(members[i], members.first(i)));
  return decisions;
}

}  // namespace headroom
