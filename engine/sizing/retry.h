#pragma once

// This is the one retry policy. The operator applies it to Jobs, and `headroom` at a terminal to
// itself.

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
  kServerLost,  // The server is unreachable or gone, with no sign of an OOM kill.
  // The job was evicted, preempted, stopped, or made to give way. The plan is not at fault.
  kDisrupted,
  kFailed,  // Another attempt would fail too.
};
constexpr auto EnumNames(Outcome /*tag*/) {
  return Spellings("Succeeded", "JobOOMKilled", "ServerOOMKilled", "ServerLost", "Disrupted",
                   "Failed");
}

// Returns how an attempt ended, as far as the job itself can tell from its error.
Outcome OutcomeOf(Reason reason);

struct AttemptRecord {
  Plan plan;  // The plan that it really used.
  Outcome outcome = Outcome::kFailed;
};

struct RetryDecision {
  bool retry = false;
  std::chrono::seconds delay{0};  // It is counted from the end of the last attempt.
  // The ceiling for Size(). It is empty until something has been OOM-killed.
  std::optional<Plan> ceiling;
  // Why the policy gives up, and the fix. It is empty on a retry, and when the last outcome is
  // final.
  std::string message;
};

// Decides what follows `history`, which is oldest first and must not be empty.
RetryDecision DecideRetry(std::span<const AttemptRecord> history, int max_attempts);

}  // namespace headroom
