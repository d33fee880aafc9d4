#include "jobs/attempts.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/analyze/analyzer.h"
#include "engine/base/clock.h"
#include "engine/job/job.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kServerPatience(120);

struct Ending {
  JobResult result;
  std::optional<Clock::time_point> server_start;  // Empty if it never connected.
};

int Urgency(const TableResult& table) {
  if (table.result == kNotAnalyzed) return 0;
  if (table.result == kOutOfTime) return 1;
  return table.result == kAnalyzed ? 2 : 3;
}

Ending Attempted(JobRequest& request, Console& console, const std::stop_token& stop) {
  Tracker tracker([&] { console.ShowProgress(tracker); });
  JobResult result;
  try {
    const std::jthread follower = console.Follow(tracker);
    const Summary summary = RunAttempt(request, tracker, stop);
    result = {Outcome::kSucceeded, summary.already_done ? "AlreadyDone" : "Succeeded",
              summary.message};
    result.snapshot = summary.snapshot;
  } catch (...) {
    result = ResultOfFailure();
  }
  result.last = {tracker.progress(), tracker.plan()};
  result.notes = tracker.notes();
  result.tables = tracker.results();
  std::ranges::stable_sort(result.tables, {}, Urgency);
  return {result, tracker.server_start()};
}

// When the server that now answers was started. Empty if none comes back.
std::optional<Clock::time_point> AwaitServer(const Endpoint& endpoint,
                                             const std::stop_token& stop) {
  spdlog::info("Waiting up to {} for the server", FormatDuration(kServerPatience));
  const auto deadline = Clock::now() + kServerPatience;
  while (Sleep(std::chrono::milliseconds(500), stop) && Clock::now() < deadline) {
    try {
      return ReadStartTime(*Server(endpoint, {}, stop).Connect(kMiB, stop));
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
    }
  }
  return std::nullopt;
}

}  // namespace

JobResult ResultOfFailure() {
  try {
    throw;
  } catch (const Error& error) {
    return {OutcomeOf(error.reason()), std::string(NameOf(error.reason())), error.what()};
  } catch (const std::exception& error) {
    return {Outcome::kFailed, std::string(NameOf(Reason::kInternalError)), error.what()};
  }
}

JobResult RunOnce(JobRequest& request, Console& console, const std::stop_token& stop) {
  return Attempted(request, console, stop).result;
}

JobResult RunWithRetries(JobRequest& request, int max_attempts, Console& console,
                         const std::stop_token& stop) {
  for (std::vector<Attempt> history;;) {
    auto [result, server_start] = Attempted(request, console, stop);
    const bool is_final =
        result.outcome == Outcome::kSucceeded || result.outcome == Outcome::kFailed;
    // A host that never answered is more likely misspelt than restarting.
    if (is_final || stop.stop_requested() || (history.empty() && !server_start)) return result;
    const auto ended = Clock::now();

    if (result.outcome == Outcome::kServerLost && std::ssize(history) + 1 < max_attempts) {
      spdlog::warn("{}", result.message);
      const auto start_now = AwaitServer(request.endpoint, stop);
      if (!start_now) return result;
      // Uptime is in whole seconds, so two readings of one start can be a second apart.
      if (server_start && *start_now > *server_start + std::chrono::milliseconds(1200)) {
        result.outcome = Outcome::kServerOomKilled;
        result.reason = NameOf(result.outcome);
        result.message = "the server restarted, which counts as an OOM kill";
      }
    }
    history.push_back(
        {result.last.plan.value_or(Size(request.kind, request.limits, request.ceiling)),
         result.outcome});
    const Step step = NextStep(history, max_attempts);
    if (!step.retry) {
      if (result.outcome == Outcome::kServerOomKilled) result.outcome = Outcome::kFailed;
      result.message += "; " + step.message;
      return result;
    }
    spdlog::warn("Attempt {} ended as {}: {}. Trying again.", history.size(),
                 NameOf(result.outcome), result.message);
    request.ceiling = step.ceiling;
    if (!Sleep(ended + step.delay - Clock::now(), stop)) return result;
  }
}

}  // namespace headroom
