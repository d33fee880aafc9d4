#include "engine/series/prune_policy.h"

#include <algorithm>
#include <tuple>

#include "engine/base/clock.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

using State = SeriesMember::State;

// Between two attempts nothing locks a folder, and a failed run may yet be resumed.
constexpr std::chrono::hours kGrace(24);

bool HoldsAllOf(const SeriesMember& newer, const SeriesMember& older) {
  return (newer.content == Content::kAll || newer.content == older.content) &&
         std::ranges::includes(newer.parts, older.parts);
}

// What a whole dump lacks that asked for the same has vanished from the server.
bool AskedForSame(const SeriesMember& a, const SeriesMember& b) {
  return a.request == b.request || (!a.selection.empty() && a.selection == b.selection);
}

bool Succeeds(const SeriesMember& newer, const SeriesMember& older) {
  return newer.state == State::kComplete && (!newer.is_partial || older.is_partial) &&
         (AskedForSame(newer, older) || HoldsAllOf(newer, older));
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
    std::vector<size_t> successors;
    for (size_t i = 0; i < newer.size(); ++i) {
      if (!IsAhead(newer[i]) && Succeeds(newer[i], member)) successors.push_back(i);
    }
    const auto keep = [&](std::string why) {
      return PruneDecision{false, member.state == State::kDamaged
                                      ? "it does not count: " + member.remark
                                      : std::move(why)};
    };
    if (successors.empty()) return keep("no newer dump replaces it");
    const auto least = static_cast<size_t>(options_.keep_last.value_or(1));
    if (successors.size() < least || (options_.max_age ? !IsTooOld(member) : !options_.keep_last))
      return keep("it is within the limits");
    if (member.is_proven && member.state == State::kComplete &&
        std::ranges::none_of(successors, [&](size_t i) { return newer[i].is_proven; }))
      return keep("it is the last dump that has passed a restore test");

    PruneDecision decision = DecideHeir(member, newer, successors);
    if (decision.remove)
      decision.relies_on.insert(decision.relies_on.end(), successors.begin(),
                                successors.begin() + static_cast<ptrdiff_t>(least));
    return decision;
  }

  // Decides on a dump that is beyond the limits, by whether another takes its place.
  PruneDecision DecideHeir(const SeriesMember& member, std::span<const SeriesMember> newer,
                           std::vector<size_t> successors) const {
    const auto heir =
        std::ranges::find_if(successors, [&](size_t i) { return HoldsAllOf(newer[i], member); });
    if (heir != successors.end()) {
      return {true,
              options_.max_age ? "it is older than " + FormatDuration(*options_.max_age)
                               : "it has " + Count(std::ssize(successors), "newer dump"),
              {*heir}};
    }
    std::erase_if(successors, [&](size_t i) { return newer[i].is_partial; });
    if (successors.empty()) return {false, "it holds something that the newer, partial dumps lack"};
    const std::time_t since = member.outlived.value_or(newer[successors.back()].started);
    const std::time_t until = since + std::chrono::seconds(kVanishedGrace).count();
    if (now_ > until) return DecideOutlived(member, newer, successors);
    return {false,
            "it is the last dump of something that has vanished since, and stays until " +
                UtcTime(until),
            {},
            since};
  }

  // Some of what it holds may have vanished later, and then stays with the newest dump that has it.
  static PruneDecision DecideOutlived(const SeriesMember& member,
                                      std::span<const SeriesMember> newer,
                                      const std::vector<size_t>& successors) {
    PruneDecision decision{
        true, fmt::format("what only it holds vanished over {} days ago", kVanishedGrace.count())};
    std::vector<size_t> only_here = member.parts;
    const auto strike_off = [&](const SeriesMember& holder) {
      return std::erase_if(only_here, [&](size_t part) {
               return std::ranges::binary_search(holder.parts, part);
             }) > 0;
    };
    for (const size_t i : successors) {
      if (strike_off(newer[i]) || i == successors.front()) decision.relies_on.push_back(i);
    }
    const auto had_some = [&](const SeriesMember& each) {
      return AskedForSame(each, member) && strike_off(each);
    };
    if (std::ranges::none_of(newer, had_some)) return decision;
    return {false, "it holds something whose newer dumps are damaged or partial"};
  }

  PruneDecision DecideLeftover(const SeriesMember& member,
                               std::span<const SeriesMember> newer) const {
    const auto is_run = [&](const SeriesMember& each) {
      return (each.HasManifest() || each.state == State::kIncomplete) && !IsAhead(each);
    };
    if (std::ranges::count(options_.abandoned, member.name) > 0 ||
        (AgeOf(member) > kGrace && (IsTooOld(member) || std::ranges::any_of(newer, is_run))))
      return {true, "it is what a failed run left"};
    return {false, "it is incomplete, and its run may go on"};
  }

  const PruneOptions& options_;
  std::time_t now_;
};

}  // namespace

bool IsNewer(const SeriesMember& a, const SeriesMember& b) {
  return std::tie(a.started, a.finished, a.name) > std::tie(b.started, b.finished, b.name);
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
