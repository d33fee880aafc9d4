#include "engine/sizing/retry.h"

#include <algorithm>

namespace headroom {
namespace {

std::string WhyGiveUp(std::span<const AttemptRecord> history, int max_attempts) {
  const AttemptRecord& last = history.back();
  if (last.outcome == Outcome::kServerOomKilled) {
    constexpr std::string_view kFix =
        "no further attempt will be made; raise the server's memory limit or lower its other load";
    if (std::ranges::count(history, Outcome::kServerOomKilled, &AttemptRecord::outcome) > 1) {
      return fmt::format("the server was OOM-killed a second time, so {}", kFix);
    }
    if (IsSmallest(last.plan) && last.plan.pods == 1) {
      return fmt::format("the server was OOM-killed under the smallest plan, so {}", kFix);
    }
  }
  if (last.outcome == Outcome::kJobOomKilled && IsSmallest(last.plan)) {
    return "the job was OOM-killed under the smallest plan; raise its memory limit";
  }
  if (std::ssize(history) >= max_attempts) {
    return fmt::format("gave up after {}", Count(std::ssize(history), "attempt"));
  }
  return "";
}

}  // namespace

Outcome OutcomeOf(Reason reason) {
  switch (reason) {
    case Reason::kHostUnreachable:
    case Reason::kServerLost:
      return Outcome::kServerLost;
    case Reason::kInterrupted:
    case Reason::kLockTimeout:
    case Reason::kBlockedOthers:
    case Reason::kTransientError:
    case Reason::kSnapshotGone:
    case Reason::kSourceChanged:
    case Reason::kStorageUnreachable:
    case Reason::kNoProgress:
      return Outcome::kDisrupted;
    default:
      return Outcome::kFailed;
  }
}

RetryDecision DecideRetry(std::span<const AttemptRecord> history, int max_attempts) {
  const Outcome last = history.back().outcome;
  if (last == Outcome::kSucceeded || last == Outcome::kFailed) return {};

  RetryDecision step{.message = WhyGiveUp(history, max_attempts)};
  step.retry = step.message.empty();
  for (const AttemptRecord& attempt : history) {
    if (attempt.outcome == Outcome::kServerOomKilled) step.ceiling = Shrink(attempt.plan);
    if (attempt.outcome == Outcome::kJobOomKilled) step.ceiling = ShrinkEachPod(attempt.plan);
  }
  // A smaller plan is the cure for a job's kill; everything else needs time: 2, 4, 8 ... 60 s.
  if (last != Outcome::kJobOomKilled) {
    step.delay = std::chrono::seconds(std::min(60, 1 << std::min<size_t>(history.size(), 6)));
  }
  return step;
}

}  // namespace headroom
