#include "operator/controller/policy/decide.h"

#include <algorithm>

#include "jobs/protocol/spec.h"
#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/objects/storage.h"
#include "operator/controller/policy/clean_up.h"
#include "operator/controller/policy/helper_job.h"
#include "operator/controller/policy/leftovers.h"
#include "operator/controller/policy/prerequisites.h"
#include "operator/controller/policy/resume.h"
#include "operator/controller/policy/shards.h"
#include "operator/controller/policy/steps.h"

namespace headroom::controller {
namespace {

using std::chrono::seconds;

// The poll period for what is not watched: the server's pods and the Events of a pod that does not
// start.
constexpr seconds kPoll{2};
constexpr seconds kSlowPoll{10};
// Whoever is ahead wakes the queue when it ends. This is only a safety net.
constexpr seconds kQueuedPoll{60};
// The kubelet reports a kill some time after the job has lost its connection.
constexpr seconds kKillReportDelay{10};
constexpr seconds kPatienceBetweenSteps{300};
// An archive meets any number of evictions in its life. One that has run this long counts anew.
constexpr seconds kSettledArchive{300};

// Builds one Decision. Each method either settles it or hands on to the next.
class Decider {
 public:
  explicit Decider(const Observation& observed)
      : seen_(observed), resource_(observed.resource), decision_{.status = resource_.status} {}

  Decision Run() && {
    status_.observed_generation = resource_.generation();
    status_.last_resume = resource_.resume_request();
    if (resource_.IsSettled()) return std::move(decision_);
    try {
      if (kube::IsDeleting(resource_.object)) {
        if (status_.HasOpenAttempt()) StopForDeletion(status_.attempts.back());
      } else if (resource_.WantsResume()) {
        Resume(status_);
      } else if (status_.HasOpenAttempt()) {
        FollowAttempt(status_.attempts.back());
      } else {
        PrepareAttempt();
      }
    } catch (const Error& error) {
      Finish(Phase::kFailed, {std::string(NameOf(error.reason())), error.what()});
    }
    if (const auto left = TimeLeft(); left > seconds(0)) {
      decision_.revisit = Sooner(decision_.revisit, left);
    }
    return std::move(decision_);
  }

 private:
  // These methods keep the deadline.

  std::optional<seconds> TimeLeft() const {
    const auto deadline = ParsePositiveDuration(Deadline());
    if (!deadline || !status_.active_since) return std::nullopt;
    return std::chrono::ceil<seconds>(*status_.active_since + *deadline - seen_.now);
  }

  std::string Deadline() const { return kube::Text(resource_.spec(), {"deadline"}); }

  // Starts the clock if it stands. Once the time is up, says so in the status.
  bool RanOutOfTime() {
    if (!status_.active_since) status_.active_since = std::chrono::floor<seconds>(seen_.now);
    if (TimeLeft().value_or(seconds(1)) > seconds(0)) return false;
    status_.cause = {"DeadlineExceeded", fmt::format("the deadline of {} passed; until then: {}",
                                                     Deadline(), status_.cause.message)};
    status_.failure = {.hint = "Raise spec.deadline."};
    return true;
  }

  // These methods decide between attempts.

  void PrepareAttempt() {
    if (status_.IsFinished()) status_.failure = {};
    status_.completion_time.reset();
    const JobSpec spec = ParseSpec(resource_.kind, PinnedSpec(resource_));
    const std::optional<RetryDecision> step = ApplyRetryPolicy();
    if (!step) return;
    if (resource_.suspended()) return Suspend();
    if (RanOutOfTime()) return Finish(Phase::kFailed, status_.cause);
    if (const auto hold = AwaitCleanUp(status_)) return Keep(*hold);
    if (const auto hold = AwaitSource(seen_, spec, status_)) return Keep(*hold);
    if (const auto hold = AwaitSharedClaim(seen_)) return Keep(*hold);
    if (const auto hold = AwaitWindow(spec, seen_.now)) return Keep(*hold);
    if (!resource_.TakesTurns()) {
      const Plan plan = SizeAttempt(spec, step->ceiling, /*shares_server=*/false);
      return AwaitDelay(step->delay) ? void() : StartAttempt(plan, "");
    }

    const Time queue_time = status_.queue_time.value_or(QueueTime(resource_, seen_.now));
    status_.queue_time = queue_time;
    const bool pods_vanished = ServerPodsVanished();
    if (!pods_vanished) status_.server = seen_.server.status;
    const Turn turn = FindTurn(resource_, status_.server.value_or(ServerStatus()), queue_time,
                               seen_.neighbours, seen_.now);
    const Plan plan = SizeAttempt(spec, step->ceiling, !turn.shared_with.empty());

    if (AwaitDelay(step->delay)) return;
    if (OwnShardsLinger()) {
      return Wait(WaitingPhase(), status_.attempts.back().cause, kPoll);
    }
    if (!turn.ahead.empty()) return Queue(turn.ahead, queue_time);
    if (!seen_.server.ready || pods_vanished) {
      return Wait(WaitingPhase(),
                  {"ServerNotReady", "waiting for a ready pod of " + seen_.server.status.id},
                  kPoll);
    }
    StartAttempt(plan, turn.shared_with);
  }

  // Returns whether the last attempt ended too short a time ago.
  bool AwaitDelay(std::chrono::microseconds delay) {
    const Time last_end = status_.attempts.empty() ? Time() : EndOf(status_.attempts.back());
    const auto left = last_end + delay - seen_.now;
    if (left > seconds(0)) Wait(Phase::kRetrying, LastCause(), std::chrono::ceil<seconds>(left));
    return left > seconds(0);
  }

  // The resource waits outside the queue, in which it could be ahead of the very Dump that it waits
  // for.
  void Keep(const Hold& hold) {
    status_.queue_time.reset();
    decision_.action = hold.action;
    decision_.irreversible = hold.irreversible;
    if (hold.failed) return Finish(Phase::kFailed, hold.cause);
    Wait(WaitingPhase(), hold.cause, hold.revisit);
  }

  // An attempt ends with its first failed shard, while the others are still being stopped.
  bool OwnShardsLinger() const {
    const auto is_own = [&](const Json& pod) {
      return kube::Text(pod, {"metadata", "labels", kUidLabel}) == kube::Uid(resource_.object);
    };
    return !status_.attempts.empty() && status_.attempts.back().step == SpreadStep::kShard &&
           std::ranges::any_of(seen_.neighbours.pods, is_own);
  }

  // The selector that found pods for the last attempt finds none: they are being replaced.
  bool ServerPodsVanished() const {
    return seen_.server.selects_pods && seen_.server.status.pods.empty() && status_.server &&
           !status_.server->pods.empty() && !status_.attempts.empty() &&
           status_.attempts.back().generation == resource_.generation();
  }

  // Finishes the resource if the policy gives up. Otherwise returns the step to take.
  std::optional<RetryDecision> ApplyRetryPolicy() {
    const auto max_attempts =
        ReadOptional<int>(kube::At(resource_.spec(), {"retry"}), "maxAttempts");
    const RetryDecision step =
        DecideRetrySinceResume(status_, max_attempts.value_or(kDefaultMaxAttempts));
    if (step.retry) return step;
    Cause cause = LastCause();
    if (!step.message.empty()) cause.message += "; " + step.message;
    const bool succeeded = status_.History().back().outcome == Outcome::kSucceeded;
    Finish(succeeded ? Phase::kSucceeded : Phase::kFailed, cause);
    return std::nullopt;
  }

  Plan SizeAttempt(const JobSpec& spec, std::optional<Plan> ceiling, bool shares_server) {
    const ServerStatus server = status_.server.value_or(ServerStatus());
    Limits limits = spec.limits;
    limits.job_memory = JobMemory(resource_);
    limits.server_memory = server.memory_limit;
    if (shares_server) limits.max_threads = limits.max_pods = 1;
    status_.plan_inherited_from.clear();
    if (const auto inherited = InheritedCeiling(resource_, server, seen_.neighbours)) {
      ceiling = LowerOf(inherited->ceiling, ceiling.value_or(inherited->ceiling));
      status_.plan_inherited_from = inherited->from;
    }
    status_.plan = Size(resource_.kind, limits, ceiling);
    // Only the prepare step can count the server's instances, and it can only lower a plan.
    limits.server_instances = limits.max_pods;
    return Size(resource_.kind, limits, ceiling);
  }

  void Queue(const std::string& ahead, Time queue_time) {
    Cause cause{"ServerBusy", fmt::format("waiting for {}, which uses the same server", ahead)};
    if (const auto& blocker = status_.gave_way) {
      cause = {blocker->reason, fmt::format("{}. Now {}", blocker->message, cause.message)};
    }
    const auto patience = std::chrono::ceil<seconds>(
        queue_time + seen_.neighbours.patience_with_strangers - seen_.now);
    Wait(Phase::kQueued, cause,
         patience > seconds(0) ? std::min(patience, kQueuedPoll) : kQueuedPoll);
  }

  void StartAttempt(const Plan& plan, const std::string& shared_with) {
    AttemptStatus attempt{.job = JobName(resource_, status_.attempts.size() + 1),
                          .generation = resource_.generation(),
                          .plan = plan,
                          .start_time = seen_.now,
                          .shared_with = shared_with};
    if (plan.pods_limited_by)
      BeginStep(resource_, status_.attempts.size() + 1, SpreadStep::kPrepare, attempt);
    attempt.server_use = seen_.server_use;
    attempt.earlier_kills = seen_.server.past_restarts;
    for (const ServerKill& kill : seen_.server.kills) {
      if (std::ranges::count(attempt.earlier_kills, kill.container_id) == 0) {
        attempt.earlier_kills.push_back(kill.container_id);
      }
    }
    status_.attempts.push_back(attempt);
    status_.gave_way.reset();
    decision_.irreversible = true;
    Starting(attempt);
  }

  // These methods decide during an attempt.

  void FollowAttempt(AttemptStatus& attempt) {
    const JobObjects& objects = seen_.attempt;
    if (!objects.job.is_null()) attempt.job_uid = kube::Uid(objects.job);
    attempt.ran = attempt.ran || PodRan(objects.pod);
    const auto report = attempt.step == SpreadStep::kShard ? SumReports(objects, attempt.plan.pods)
                                                           : LastReport(objects.log);
    if (report) Record(*report, attempt);

    const bool created = !attempt.job_uid.empty() || HasPod(objects);
    const std::optional<Ending> ending = created ? FindStepEnding(objects, attempt) : std::nullopt;
    if (const auto next = ending ? StepAfter(resource_.kind, attempt, *ending) : std::nullopt) {
      if (!attempt.stop) return GoOn(*next, *ending, attempt);
    } else if (ending && (!attempt.stop || ending->outcome == Outcome::kSucceeded)) {
      return Conclude(*ending, attempt);
    }
    if (attempt.stop) return Withdraw(*attempt.stop, attempt);
    if (resource_.suspended()) return RequestStop(Stop::kSuspended, attempt);
    if (RanOutOfTime()) {
      attempt.stop = Stop::kDeadlineExceeded;
      return;
    }
    if (attempt.step ? PodRan(objects.pod) : attempt.ran) return Running(attempt);
    if (attempt.generation != resource_.generation()) {
      return RequestStop(Stop::kSpecChanged, attempt);
    }
    if (!seen_.rejection.empty()) return Blocked({"JobRejected", seen_.rejection}, attempt);
    if (!created) {
      decision_.action = Action::kCreateJob;
      decision_.irreversible = true;
      return;
    }
    if (const auto blocker = FindBlocker(objects)) return Blocked(*blocker, attempt);
    Starting(attempt);
  }

  void StopForDeletion(AttemptStatus& attempt) {
    if (attempt.stop) return FollowAttempt(attempt);
    RequestStop(Stop::kDeleted, attempt);
  }

  static bool HasPod(const JobObjects& objects) {
    return !objects.pod.is_null() || !objects.shards.empty();
  }

  void GoOn(SpreadStep next, const Ending& ending, AttemptStatus& attempt) {
    Adopt(ending, attempt);
    attempt.deal = ending.result && next == SpreadStep::kShard ? ending.result->deal : "";
    BeginStep(resource_, status_.attempts.size(), next, attempt);
    decision_.irreversible = true;
    Starting(attempt);
  }

  void Running(AttemptStatus& attempt) {
    const Progress progress = status_.progress.value_or(Progress());
    // An archive has no next attempt from which a change could apply.
    if (resource_.kind == JobKind::kBinlogArchive && attempt.generation != resource_.generation())
      return RequestStop(Stop::kSpecChanged, attempt);
    // A job that started too late would hold the server until its window opens again.
    if (progress.waiting_for == "Window") {
      if (attempt.generation != resource_.generation())
        return RequestStop(Stop::kSpecChanged, attempt);
      if (AwaitWindow(ParseSpec(resource_.kind, resource_.spec()), seen_.now))
        return RequestStop(Stop::kWindowClosed, attempt);
    }
    std::string message = fmt::format("Job {} is running", attempt.job);
    if (attempt.step) message += " with " + DescribeWorkers(attempt);
    if (!progress.waiting_for.empty()) message += ", and waits for " + progress.waiting_for;
    if (!progress.waiting_detail.empty()) message += ": " + progress.waiting_detail;
    Wait(Phase::kRunning, {"Running", message}, ProgressInterval(attempt, seen_.now));
  }

  void Starting(const AttemptStatus& attempt) {
    // A retry goes on showing what it retries.
    const bool is_first = status_.History(status_.resumed_after).empty();
    const std::string reason = is_first ? "Starting" : LastCause().reason;
    const std::string message =
        fmt::format("starting Job {} with {}", attempt.job, DescribeWorkers(attempt));
    if (attempt.ran) return Wait(Phase::kRunning, {"Running", message}, kPoll);
    Wait(WaitingPhase(), {reason, message}, kPoll);
  }

  void Blocked(const Cause& blocker, AttemptStatus& attempt) {
    const auto waited = seen_.now - attempt.start_time;
    Wait(attempt.ran ? Phase::kRunning : WaitingPhase(), blocker,
         waited < kSlowPoll ? kPoll : kSlowPoll);
    if (ShouldGiveWay(resource_, waited, seen_.neighbours) && (!attempt.ran || HasLongBeenIdle())) {
      status_.gave_way = blocker;
      attempt.stop = Stop::kGaveWay;
    }
  }

  // Giving way between steps costs the next attempt its prepare step, and a new node takes minutes.
  bool HasLongBeenIdle() const {
    const auto works = [](const Json& pod) { return PodRan(pod) && !PodEnded(pod); };
    return std::ranges::none_of(seen_.attempt.shards, works, &ShardPod::pod) &&
           seen_.now - status_.progress_time.value_or(seen_.now) >= kPatienceBetweenSteps;
  }

  void Record(const ProgressReport& report, AttemptStatus& attempt) {
    Progress progress = report.progress;
    if (attempt.step <= SpreadStep::kPrepare) {
      if (report.plan) status_.plan = attempt.plan = *report.plan;
    } else {
      // The plan stays the prepare step's, which alone knows why it has so many pods.
      if (report.plan && status_.plan && attempt.step == SpreadStep::kShard)
        status_.plan->session_settings = report.plan->session_settings;
      progress = ContinueProgress(status_.progress.value_or(Progress()), progress);
    }
    if (progress.window) status_.window = std::exchange(progress.window, std::nullopt);
    if (status_.progress == progress) return;
    status_.progress = progress;
    status_.progress_time = seen_.now;
  }

  // Records what a Job has reported at its end.
  void Adopt(const Ending& ending, AttemptStatus& attempt) {
    if (!ending.result) return;
    if (attempt.step != SpreadStep::kShard) Record(ending.result->last, attempt);
    if (attempt.step <= SpreadStep::kPrepare) {
      status_.notes = ending.result->notes;
      status_.tables = ending.result->tables;
    } else {
      MergeNotesAndTables(*ending.result, status_.notes, status_.tables);
    }
    status_.snapshot = ending.result->snapshot;
    status_.omissions = ending.result->omissions;
    status_.stored_bytes = ending.result->stored_bytes;
    status_.proof = ending.result->proof;
    if (status_.stored_bytes) status_.pruned_time.reset();
  }

  void RequestStop(Stop stop, AttemptStatus& attempt) {
    attempt.stop = stop;
    status_.cause = {"Stopping", fmt::format("stopping Job {} ({})", attempt.job, NameOf(stop))};
  }

  // The server stays ours until the Job and its pod are gone.
  void Withdraw(Stop stop, AttemptStatus& attempt) {
    const JobObjects& objects = seen_.attempt;
    if (!objects.job.is_null() || (!objects.pod.is_null() && !PodEnded(objects.pod)) ||
        !std::ranges::all_of(objects.shards, PodEnded, &ShardPod::pod)) {
      if (!objects.job.is_null() && !kube::IsDeleting(objects.job)) {
        decision_.action = Action::kDeleteJob;
      }
      decision_.revisit = kSlowPoll;  // A pod on a lost node ends with no event.
      return;
    }
    decision_.irreversible = true;
    if (attempt.ran) {
      attempt.deal.clear();
      attempt.end_time = seen_.now;
      attempt.outcome = Outcome::kDisrupted;
      attempt.cause = {std::string(NameOf(stop)), "the operator stopped the job"};
      BlameForKill(attempt);
    } else {
      status_.attempts.pop_back();
    }
    if (stop == Stop::kGaveWay) status_.queue_time = seen_.now;
    if (stop == Stop::kDeadlineExceeded) return Finish(Phase::kFailed, status_.cause);
    if (resource_.suspended()) Suspend();
  }

  void Conclude(const Ending& ending, AttemptStatus& attempt) {
    Adopt(ending, attempt);
    attempt.deal.clear();
    status_.failure = FailureOf(ending);
    attempt.end_time = attempt.end_time.value_or(seen_.now);
    attempt.outcome = ending.outcome;
    attempt.cause = ending.cause;
    if (attempt.step == SpreadStep::kShard && ending.outcome == Outcome::kSucceeded) SumUp(attempt);
    if (ending.outcome != Outcome::kSucceeded && attempt.ran) BlameForKill(attempt);
    if (attempt.outcome == Outcome::kServerLost &&
        !(seen_.server.status.pods.empty() && PodsAtStart().empty()) &&
        seen_.now - EndOf(attempt) < kKillReportDelay) {
      attempt.outcome.reset();
      return Wait(Phase::kRunning,
                  {"CheckingServer", ending.cause.message + "; looking for an OOM kill"},
                  seconds(1));
    }
    decision_.irreversible = true;
    if (resource_.kind == JobKind::kBinlogArchive &&
        EndOf(attempt) - attempt.start_time >= kSettledArchive) {
      // Even a final error gets one more pod, which reads the Secrets anew.
      const bool is_forgiven =
          attempt.outcome == Outcome::kDisrupted || attempt.outcome == Outcome::kFailed;
      status_.resumed_after = status_.attempts.size() - (is_forgiven ? 0 : 1);
    }
    // The Job controller still waits for a lost pod, and so would let the other shards go on.
    if (!seen_.attempt.job.is_null() &&
        std::ranges::any_of(seen_.attempt.shards, PodIsLost, &ShardPod::pod))
      decision_.action = Action::kDeleteJob;
    // The next attempt is left to the next pass, after this one's evidence is safe in the status.
    if (ApplyRetryPolicy()) Wait(Phase::kRetrying, attempt.cause, kPoll);
  }

  // Sums up an Analyze, which has no finish step to do that.
  void SumUp(AttemptStatus& attempt) {
    const Progress sum = status_.progress.value_or(Progress());
    status_.progress = {.stage = "Done",
                        .percent = 100,
                        .tables_done = sum.tables_done,
                        .tables_total = sum.tables_total};
    attempt.cause = {"Succeeded", fmt::format("{} left {} of {} with current statistics",
                                              Count(attempt.plan.pods, "pod"), sum.tables_done,
                                              Count(sum.tables_total, "table"))};
  }

  // However else the attempt ended, a kill of the server during it is what matters.
  void BlameForKill(AttemptStatus& attempt) const {
    // The prepare step's plan assumes server instances that nobody has counted yet, so half of it
    // could still take the whole room.
    if (attempt.step == SpreadStep::kPrepare && status_.plan) attempt.plan = *status_.plan;
    for (const ServerKill& kill : seen_.server.kills) {
      if (std::ranges::count(attempt.earlier_kills, kill.container_id) > 0) continue;
      // A pod that took over meanwhile has a past of its own.
      if (std::ranges::count(PodsAtStart(), kill.pod) == 0 && kill.time < attempt.start_time)
        continue;
      attempt.saw_kill = true;
      attempt.outcome = Outcome::kServerOomKilled;
      attempt.cause = {"ServerOOMKilled", kill.description};
    }
  }

  std::vector<std::string> PodsAtStart() const {
    return status_.server.value_or(ServerStatus()).pods;
  }

  // These methods set the phase.

  void Wait(Phase phase, const Cause& cause, seconds revisit) {
    status_.phase = phase;
    status_.cause = cause;
    decision_.revisit = revisit;
  }

  void Suspend() {
    status_.phase = Phase::kSuspended;
    status_.cause = {"Suspended", "set spec.suspend to false to go on"};
    status_.gave_way.reset();
    Rest();
  }

  void Finish(Phase phase, const Cause& cause) {
    status_.phase = phase;
    status_.cause = cause;
    status_.completion_time = seen_.now;
    // A Partial dump is finished, so a resume would add nothing to it.
    if (phase == Phase::kFailed && !status_.IsPartial())
      status_.failure.hint = HintToResume(cause, status_.failure.hint);
    Rest();
  }

  void Rest() {
    status_.queue_time.reset();
    status_.active_since.reset();
    GiveUp(status_.resolver, seen_.now);
  }

  Phase WaitingPhase() const {
    return status_.History(status_.resumed_after).empty() ? Phase::kPending : Phase::kRetrying;
  }

  // Returns the cause of the last attempt that ended by itself.
  Cause LastCause() const {
    const auto last = std::find_if(status_.attempts.rbegin(), status_.attempts.rend(),
                                   [](const AttemptStatus& attempt) { return attempt.Counts(); });
    return last == status_.attempts.rend() ? Cause() : last->cause;
  }

  Time EndOf(const AttemptStatus& attempt) const { return attempt.end_time.value_or(seen_.now); }

  const Observation& seen_;
  const Resource& resource_;
  Decision decision_;
  Status& status_ = decision_.status;
};

}  // namespace

Decision Decide(const Observation& observed) {
  Decision decision = Decider(observed).Run();
  if (observed.resource.kind == JobKind::kRestoreTest) CleanUp(observed, decision);
  return decision;
}

seconds ProgressInterval(const AttemptStatus& attempt, Time now) {
  constexpr int kLogsPerSecond = 10;
  const int logs = attempt.step == SpreadStep::kShard ? attempt.plan.pods : 1;
  return std::max(seconds(logs / kLogsPerSecond),
                  std::clamp(std::chrono::floor<seconds>((now - attempt.start_time) / 20),
                             seconds(1), seconds(10)));
}

}  // namespace headroom::controller
