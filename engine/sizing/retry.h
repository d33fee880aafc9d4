#pragma once

// The one retry policy. The operator applies it to Jobs, and `headroom` at a terminal to itself.

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "engine/base/error.h"
#include "engine/sizing/plan.h"

namespace headroom {

inline constexpr int kDefaultMaxAttempts = 6;

enum class Outcome {
  kSucceeded,
  kJobOomKilled,
  kServerOomKilled,
  kServerLost,  // Unreachable or gone, with no sign of an OOM kill.
  kDisrupted,   // Evicted, preempted, stopped, or made to give way: not the plan's fault.
  kFailed,      // Another attempt would fail too.
};
constexpr auto EnumNames(Outcome /*tag*/) {
  return Spellings("Succeeded", "JobOOMKilled", "ServerOOMKilled", "ServerLost", "Disrupted",
                   "Failed");
}

// How an attempt ended, as far as the job itself can tell from its error.
Outcome OutcomeOf(Reason reason);

struct AttemptRecord {
  Plan plan;  // The plan that it really used.
  Outcome outcome = Outcome::kFailed;
};

struct RetryDecision {
  bool retry = false;
  std::chrono::seconds delay{0};  // Counted from the end of the last attempt.
  std::optional<Plan> ceiling;    // For Size(). Empty until something has been OOM-killed.
  // Why the policy gives up, and the fix. Empty on a retry, and when the last outcome is final.
  std::string message;
};

// What follows `history`, which is oldest first and not empty.
RetryDecision DecideRetry(std::span<const AttemptRecord> history, int max_attempts);

}  // namespace headroom
