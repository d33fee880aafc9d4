#include "operator/controller/schedule/decide.h"

#include <algorithm>

#include "engine/sizing/quantity.h"
#include "jobs/protocol/spec.h"
#include "operator/controller/events.h"
#include "operator/controller/policy/helper_job.h"
#include "operator/controller/policy/leftovers.h"
#include "operator/controller/schedule/cron.h"
#include "operator/controller/schedule/manifests.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;
using std::chrono::seconds;

constexpr int kDefaultHistory = 3;
// The poll period for what is not watched: a refusal, and the Events of a pod that does not start.
constexpr seconds kBlockedPoll{10};
// The queue's clock does not follow the wall's when that is corrected.
constexpr seconds kClockPoll{60};
constexpr std::chrono::hours kLongestPrune{6};
constexpr std::chrono::minutes kLongestBlock{30};

bool SawServerKilled(const Resource& run) {
  return std::ranges::count(run.status.History(), Outcome::kServerOomKilled,
                            &AttemptRecord::outcome) > 0;
}

// Returns whether the run waits for something other than its turn, and has done nothing, or nothing
// for a good while.
bool CannotStart(const Resource& run, Time now) {
  const Status& status = run.status;
  const bool blocked = !IsOrdinary(status.cause) || status.cause.reason == "WaitingForDump";
  if (!blocked || status.IsNew() || status.IsFinished()) return false;
  if (std::ranges::none_of(status.attempts, &AttemptStatus::ran))
    return status.phase == Phase::kPending || status.phase == Phase::kQueued;
  const AttemptStatus& last = status.attempts.back();
  const Time active =
      std::max(last.end_time.value_or(last.start_time), status.progress_time.value_or(Time()));
  // Later runs take their cap from one that saw the server killed.
  return now - active > kLongestBlock && !SawServerKilled(run);
}

// Builds one ScheduleDecision.
class ScheduleDecider {
 public:
  explicit ScheduleDecider(const ScheduleObservation& observed)
      : seen_(observed), schedule_(observed.schedule), decision_{.status = schedule_.status} {
    for (const Resource& run : seen_.runs) {
      if (run.IsSettled()) finished_.push_back(&run);
    }
    std::ranges::sort(finished_, {}, [](const Resource* run) {
      return std::pair(run->status.completion_time, kube::Name(run->object));
    });
  }

  ScheduleDecision Run() && {
    status_.observed_generation = GenerationOf(schedule_.object);
    FollowRuns();
    TrimHistory();
    try {
      const Cron cron(Text(schedule_.spec(), {"cron"}), schedule_.spec().value("timeZone", "UTC"));
      ParseSpec(schedule_.run_kind(), At(schedule_.spec(), {"template", "spec"}));
      RetentionOf(schedule_);
      StartRun(cron);
      Prune();
      Describe();
    } catch (const Error& error) {
      Refuse({std::string(NameOf(error.reason())), error.what()});
    }
    return std::move(decision_);
  }

 private:
  // These methods follow the runs that exist.

  void FollowRuns() {
    const std::optional<FinishedRun>& last = schedule_.status.last_run;
    for (const Resource* run : finished_) {
      const Status& ended = run->status;
      const FinishedRun result{kube::Name(run->object), ended.phase == Phase::kSucceeded,
                               ended.cause, ended.completion_time.value_or(seen_.now)};
      if (!IsActive(result.name) && last && result.completion_time <= last->completion_time)
        continue;
      // Work that its very first attempt found done is that of an earlier day.
      Record(result, ended.cause.reason != "AlreadyDone" || ended.attempts.size() > 1);
    }
    if (status_.active) FollowActive(*status_.active);
    if (status_.active) return;
    // A failed run that was resumed holds later ones back again.
    const auto resumed = std::ranges::find_if_not(seen_.runs, &Resource::IsSettled);
    if (resumed == seen_.runs.end()) return;
    status_.active = {kube::Name(resumed->object), kube::Uid(resumed->object)};
    decision_.irreversible = true;
  }

  void FollowActive(ActiveRun& active) {
    if (const Resource* run = FindRun(active.name)) {
      active.uid = kube::Uid(run->object);
      return;
    }
    decision_.irreversible = true;
    if (!active.uid.empty())
      return Fail(active, {"RunDeleted", "it was deleted before it finished"});
    decision_.create_run = seen_.run_rejection.empty();
    if (!decision_.create_run) Revisit(kBlockedPoll);
  }

  void Fail(const ActiveRun& run, const Cause& cause) {
    Record({run.name, false, cause, std::chrono::floor<seconds>(seen_.now)}, true);
  }

  void Record(const FinishedRun& run, bool did_work) {
    if (IsActive(run.name)) status_.active.reset();
    decision_.irreversible = true;
    status_.last_run = run;
    status_.retention_due = true;
    if (!run.succeeded) {
      status_.last_failure_time = run.completion_time;
      ++status_.consecutive_failures;
    } else if (did_work) {
      status_.last_success_time = std::max(status_.last_success_time, {run.completion_time});
      status_.consecutive_failures = 0;
    }
    decision_.events.push_back(
        {run.succeeded ? "RunSucceeded" : "RunFailed",
         fmt::format("{}: {}: {}", run.name, run.cause.reason, run.cause.message)});
  }

  void TrimHistory() {
    // A run goes only once the stored status has its result.
    if (status_.last_run != schedule_.status.last_run) return;
    const Json& history = At(schedule_.spec(), {"history"});
    int succeeded = ReadOptional<int>(history, "succeeded").value_or(kDefaultHistory);
    int failed = ReadOptional<int>(history, "failed").value_or(kDefaultHistory);
    bool kill_is_on_record = false;
    for (size_t i = finished_.size(); i-- > 0;) {
      const Resource& run = *finished_[i];
      int& room = run.status.phase == Phase::kSucceeded ? succeeded : failed;
      // Later runs take their cap from the last one that saw the server OOM-killed.
      const bool holds_cap = !kill_is_on_record && SawServerKilled(run);
      kill_is_on_record = kill_is_on_record || holds_cap;
      if (room-- <= 0 && !holds_cap) Delete(run);
    }
  }

  void Delete(const Resource& run) {
    decision_.delete_runs.push_back(run.object);
    decision_.irreversible = true;
  }

  // These methods start the next run.

  void StartRun(const Cron& cron) {
    const std::optional<Time> due = DueTime(cron);
    const std::optional<std::string> requested = RequestedRun();
    if (!due && !requested) return;
    if (status_.active) DropIfStuck(*status_.active);
    if (status_.active) return;
    if (requested) {
      status_.last_run_now = Request();
      Start(*requested);
    } else if (due) {
      status_.last_schedule_time = due;
      status_.next_schedule_time = cron.NextAfter(seen_.now);
      Start(RunName(schedule_, *due));
    }
  }

  void Start(const std::string& name) {
    status_.active = {.name = name};
    decision_.irreversible = true;
    decision_.events.push_back(
        {"RunStarted", fmt::format("starting {} {}", NameOf(schedule_.run_kind()), name)});
  }

  // Of all the times that have passed without a run, only the last is owed one.
  std::optional<Time> DueTime(const Cron& cron) {
    std::optional<Time>& next = status_.next_schedule_time;
    if (!next || *next > seen_.now) {
      const bool is_new = schedule_.status.observed_generation < 0;
      const Time since = is_new ? CreationTimeOf(schedule_.object) : seen_.now;
      next = cron.NextAfter(std::max(since, status_.last_schedule_time.value_or(since)));
    }
    if (*next > seen_.now || schedule_.suspended()) return std::nullopt;
    const Time due = std::max(*next, cron.LastUpTo(seen_.now));
    const auto deadline = ParsePositiveDuration(Text(schedule_.spec(), {"startingDeadline"}));
    if (!deadline || seen_.now - due <= *deadline) return due;
    decision_.events.push_back(
        {"RunMissed", fmt::format("the run of {} could not start within the startingDeadline of {}",
                                  kube::FormatTime(due), FormatDuration(*deadline))});
    next = cron.NextAfter(seen_.now);
    return std::nullopt;
  }

  std::string Request() const {
    return Text(schedule_.object, {"metadata", "annotations", kRunNowAnnotation});
  }

  std::optional<std::string> RequestedRun() {
    const std::string request = Request();
    if (request.empty() || request == status_.last_run_now) return std::nullopt;
    std::optional<std::string> name = RunName(schedule_, request);
    if (name && FindRun(*name) == nullptr) return name;
    status_.last_run_now = request;
    decision_.events.push_back(
        {"RunRefused",
         fmt::format("{} needs a new value of at most 40 lower-case letters, digits and inner "
                     "dashes, not \"{}\"",
                     kRunNowAnnotation, Abbreviate(request, 64))});
    return std::nullopt;
  }

  // Its spec may be at fault, and a corrected template reaches only a new run.
  void DropIfStuck(const ActiveRun& active) {
    const Resource* run = FindRun(active.name);
    if (run != nullptr && CannotStart(*run, seen_.now)) {
      Delete(*run);
      Fail(active, {run->status.cause.reason,
                    "it could not start when the next run was due: " + run->status.cause.message});
    } else if (!seen_.run_rejection.empty()) {
      Fail(active, {"RunRejected", seen_.run_rejection});
    }
  }

  // These methods apply the retention limits.

  void Prune() {
    std::optional<HelperJob>& helper = status_.retention;
    if (status_.observed_generation != schedule_.status.observed_generation && status_.last_run) {
      status_.retention_due = true;
      GiveUp(helper, seen_.now);  // It may be about to remove what is now to be kept.
    }
    if (!schedule_.spec().contains("retention")) {
      status_.retention_due = false;
      if (helper) helper->job.clear();  // This removes its condition.
      return;
    }
    if (helper && !helper->outcome) FollowPruner(*helper);
    if (!status_.retention_due || schedule_.suspended()) return;
    if (helper && (!IsOrdinary(helper->cause) || seen_.now - helper->start_time > kLongestPrune)) {
      GiveUp(helper, seen_.now);
    }
    if (helper && !helper->outcome) return;
    helper = NextHelperJob(schedule_.object, JobStep::kPrune, helper, seen_.now);
    status_.retention_due = decision_.create_prune_job = false;
  }

  void FollowPruner(HelperJob& helper) {
    const std::string reason_before = helper.cause.reason;
    const HelperJobUpdate news =
        FollowHelperJob(helper, seen_.pruner, seen_.job_rejection, seen_.now);
    decision_.create_prune_job = news.needs_job;
    if (news.needs_job || news.ending) decision_.irreversible = true;
    if (!news.ending) Revisit(kBlockedPoll);
    if (helper.outcome == Outcome::kSucceeded) {
      decision_.events.push_back({"Pruned", helper.cause.message});
    } else if (helper.cause.reason != reason_before && !IsOrdinary(helper.cause)) {
      decision_.events.push_back(
          {"NotPruned", fmt::format("{}: {}", helper.cause.reason, helper.cause.message)});
    }
  }

  // These methods set the phase.

  void Describe() {
    const Time next = status_.next_schedule_time.value_or(seen_.now);
    const seconds left = std::chrono::ceil<seconds>(next - seen_.now);
    Revisit(left > seconds(0) ? std::min(left, kClockPoll) : kClockPoll);
    if (status_.active) {
      status_.phase = SchedulePhase::kRunning;
      const Cause cause = ActiveCause(status_.active->name);
      if (!IsOrdinary(cause) && cause != status_.cause) decision_.events.push_back(cause);
      status_.cause = cause;
    } else if (schedule_.suspended()) {
      status_.phase = SchedulePhase::kSuspended;
      status_.cause = {"Suspended", "set spec.suspend to false to go on"};
    } else {
      status_.phase = SchedulePhase::kScheduled;
      status_.cause = {"Scheduled", "the next run is due at " + kube::FormatTime(next)};
    }
  }

  Cause ActiveCause(const std::string& name) const {
    const std::string what = fmt::format("{} {}", NameOf(schedule_.run_kind()), name);
    if (!seen_.run_rejection.empty()) {
      return {"RunRejected", fmt::format("{} was refused: {}", what, seen_.run_rejection)};
    }
    const Resource* run = FindRun(name);
    if (run == nullptr || run->status.IsNew()) return {"Running", "starting " + what};
    return {"Running", fmt::format("{} is {} ({})", what, NameOf(run->status.phase),
                                   run->status.cause.reason)};
  }

  void Refuse(const Cause& cause) {
    if (status_.cause != cause) decision_.events.push_back(cause);
    status_.phase = SchedulePhase::kInvalid;
    status_.cause = cause;
    status_.next_schedule_time.reset();
    GiveUp(status_.retention, seen_.now);
  }

  void Revisit(seconds delay) { decision_.revisit = Sooner(decision_.revisit, delay); }

  bool IsActive(const std::string& name) const {
    return status_.active && status_.active->name == name;
  }

  const Resource* FindRun(const std::string& name) const {
    const auto found = std::ranges::find(
        seen_.runs, name, [](const Resource& run) { return kube::Name(run.object); });
    return found == seen_.runs.end() ? nullptr : &*found;
  }

  const ScheduleObservation& seen_;
  const Schedule& schedule_;
  std::vector<const Resource*> finished_;  // The oldest comes first.
  ScheduleDecision decision_;
  ScheduleStatus& status_ = decision_.status;
};

}  // namespace

ScheduleDecision Decide(const ScheduleObservation& observed) {
  return ScheduleDecider(observed).Run();
}

}  // namespace headroom::controller
