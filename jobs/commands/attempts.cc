#include "jobs/commands/attempts.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>

#include "engine/analyze/analyzer.h"
#include "engine/base/clock.h"
#include "engine/run/job.h"
#include "engine/runtime/watch/alarm.h"
#include "engine/sizing/quantity.h"
#include "engine/verify/row_comparison.h"
#include "jobs/commands/lost_server.h"
#include "jobs/output/hints.h"

namespace headroom {
namespace {

using Clock = std::chrono::steady_clock;

// A sidecar, or the network's rules for a new pod, can take this long to let a connection out.
constexpr std::chrono::seconds kNetworkPatience(30);

struct AttemptResult {
  JobResult result;
  std::optional<ServerProcess> server;  // It is empty if it never connected.
};

// Returns an alarm that, if stopping does not help, ends the process as a kill would.
Alarm SetAlarm(const std::stop_token& stop, Alarm::Check check, Console& console) {
  return {stop, std::move(check), [&console](const Error& cause) {
            const JobResult result = ResultOf(cause);
            console.ShowResult(result);
            std::_Exit(ExitStatus(result));
          }};
}

// A job that an alarm stopped reports only that it was interrupted, and where. This puts the
// alarm's cause in the result.
void ApplyAlarmCause(const Alarm& alarm, JobResult& result) {
  const std::optional<Error> cause = alarm.cause();
  if (!cause || result.outcome == Outcome::kSucceeded || result.outcome == Outcome::kFailed) return;
  const JobResult blamed = ResultOf(*cause);
  result.outcome = blamed.outcome;
  result.reason = blamed.reason;
  result.message = blamed.message;
  result.hint = blamed.hint;
}

void NameFailedTable(JobResult& result) {
  if (result.outcome == Outcome::kSucceeded || !result.table.empty()) return;
  const bool differs = result.reason == NameOf(Reason::kRowsDiffer);
  if (!differs && result.reason != NameOf(Reason::kAnalyzeFailed)) return;
  const auto found =
      std::ranges::find(result.tables, differs ? kDiffers : kNotAnalyzed, &TableResult::result);
  if (found != result.tables.end()) result.table = found->table;
}

AttemptResult RunAndReport(const JobRequest& request, RetryState& retry_state, Console& console,
                           const std::stop_token& stop) {
  Tracker tracker([&] { console.ShowProgress(tracker); });
  const Alarm stall = SetAlarm(stop, StallCheck(request.pace.stall_timeout, tracker), console);
  JobResult result;
  try {
    const std::jthread follower = console.Follow(tracker);
    const Summary summary = RunAttempt(request, retry_state, tracker, stall.token());
    result = {Outcome::kSucceeded, summary.already_done ? "AlreadyDone" : "Succeeded",
              summary.message};
    if (summary.prepared) result.reason = kPrepared;
    if (summary.partial) result = ResultOf(Error(Reason::kPartial, "{}", summary.message));
    result.snapshot = summary.snapshot;
    result.deal = summary.deal;
    result.stored_bytes = summary.stored_bytes;
    result.proof = summary.proof;
  } catch (...) {
    result = ResultOfFailure();
  }
  result.last = {tracker.progress(), tracker.plan()};
  result.notes = tracker.notes();
  result.tables = tracker.results();
  result.omissions = tracker.omissions();
  std::ranges::stable_sort(result.tables, {}, Urgency);
  NameFailedTable(result);
  ApplyAlarmCause(stall, result);
  return {result, tracker.server()};
}

// Makes the loss of a server that has restarted an OOM kill. Returns whether any server is back.
bool ExplainLoss(const Endpoint& endpoint, const std::optional<ServerProcess>& lost,
                 JobResult& result, const std::stop_token& stop) {
  spdlog::warn("{}", result.message);
  const AfterLoss after = AwaitServer(endpoint, lost, stop);
  if (after == AfterLoss::kRestarted || after == AfterLoss::kReplaced) {
    result.outcome = Outcome::kServerOomKilled;
    result.reason = NameOf(result.outcome);
    result.message = fmt::format("{}, which counts as an OOM kill",
                                 after == AfterLoss::kRestarted
                                     ? "the server restarted"
                                     : "the server went away and another took its place");
  }
  return after != AfterLoss::kSilent;
}

// A pod's host name may be followed by its domain.
bool IsAmong(const ServerProcess& server, const std::vector<std::string>& hosts) {
  return std::ranges::any_of(hosts, [&](const std::string& host) {
    return server.identity.starts_with(host + ":") || server.identity.starts_with(host + ".");
  });
}

JobResult RunUntilFinal(JobRequest request, int max_attempts, Console& console,
                        const std::stop_token& stop) {
  RetryState retry_state(request);
  for (std::vector<AttemptRecord> history;;) {
    auto [result, server] = RunAndReport(request, retry_state, console, stop);
    const bool is_final =
        result.outcome == Outcome::kSucceeded || result.outcome == Outcome::kFailed;
    // A host that never answered is more likely misspelt than restarting.
    if (is_final || stop.stop_requested() || (history.empty() && !server)) return result;
    const auto ended = Clock::now();

    if (result.outcome == Outcome::kServerLost && std::ssize(history) + 1 < max_attempts &&
        !ExplainLoss(request.endpoint, server, result, stop))
      return result;
    history.push_back(
        {result.last.plan.value_or(Size(request.kind, request.limits, request.ceiling)),
         result.outcome});
    const RetryDecision step = DecideRetry(history, max_attempts);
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

}  // namespace

JobResult Success(std::string message) {
  return {Outcome::kSucceeded, "Succeeded", std::move(message)};
}

JobResult ResultOf(const Error& error) {
  return {.outcome = OutcomeOf(error.reason()),
          .reason = std::string(NameOf(error.reason())),
          .message = error.what(),
          .table = error.location().table,
          .file = error.location().file,
          .hint = std::string(HintFor(error.reason()))};
}

JobResult ResultOfFailure() {
  try {
    throw;
  } catch (const Error& error) {
    return ResultOf(error);
  } catch (const std::exception& error) {
    return ResultOf(Error(Reason::kInternalError, "{}", error.what()));
  }
}

JobResult RunInPod(const JobRequest& request, const std::vector<std::string>& watched_hosts,
                   Console& console, const std::stop_token& stop) {
  RetryState retry_state(request);
  for (const auto patience = Clock::now() + kNetworkPatience;;) {
    auto [result, server] = RunAndReport(request, retry_state, console, stop);
    if (!server && result.reason == NameOf(Reason::kHostUnreachable) && Clock::now() < patience &&
        Sleep(std::chrono::seconds(1), stop))
      continue;
    if (server && result.outcome == Outcome::kServerLost && !IsAmong(*server, watched_hosts))
      ExplainLoss(request.endpoint, server, result, stop);
    return result;
  }
}

JobResult RunWithRetries(JobRequest request, int max_attempts, Console& console,
                         const std::stop_token& stop) {
  const Alarm deadline = SetAlarm(stop, DeadlineCheck(request.pace.deadline), console);
  request.holds_snapshot = max_attempts > 1;
  JobResult result = RunUntilFinal(std::move(request), max_attempts, console, deadline.token());
  ApplyAlarmCause(deadline, result);
  return result;
}

}  // namespace headroom
