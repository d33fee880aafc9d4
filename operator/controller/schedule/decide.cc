#include "operator/controller/schedule/decide.h"

#include <algorithm>

#include "engine/sizing/quantity.h"
#include "jobs/protocol/spec.h"
#include "operator/controller/events.h"
#include "operator/controller/policy/helper_job.h"
#include "operator/controller/schedule/catalogue.h"
#include "operator/controller/schedule/cron.h"
#include "operator/controller/schedule/manifests.h"
#include "operator/controller/schedule/pruning.h"
#include "operator/controller/schedule/restore_tests.h"
#include "operator/controller/schedule/runs.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;
using std::chrono::seconds;

// The queue's clock does not follow the wall's when that is corrected.
constexpr seconds kClockPoll{60};

// Builds one ScheduleDecision.
class ScheduleDecider {
 public:
  explicit ScheduleDecider(const ScheduleObservation& observed)
      : seen_(observed), schedule_(observed.schedule), decision_{.status = schedule_.status} {}

  ScheduleDecision Run() && {
    status_.observed_generation = GenerationOf(schedule_.object);
    FollowRuns();
    // A run goes only once the stored status has its result.
    if (status_.last_run == schedule_.status.last_run)
      TrimHistory(schedule_, seen_.runs, decision_);
    FollowTests(seen_, decision_);
    try {
      const Cron cron(Text(schedule_.spec(), {"cron"}), schedule_.spec().value("timeZone", "UTC"));
      ParseSpec(schedule_.run_kind(), At(schedule_.spec(), {"template", "spec"}));
      RetentionOf(schedule_);
      CheckRestoreTest(schedule_);
      StartRun(cron);
      StartTest(seen_, decision_);
      DecidePruning(seen_, decision_);
      Describe();
    } catch (const Error& error) {
      Refuse({std::string(NameOf(error.reason())), error.what()});
    }
    return std::move(decision_);
  }

 private:
  // These methods follow the runs that exist.

  void FollowRuns() {
    for (const Resource* run :
         NewlyFinished(seen_.runs, status_.active, status_.last_run, seen_.now)) {
      // Work that its very first attempt found done is that of an earlier day.
      const bool did_work =
          run->status.cause.reason != "AlreadyDone" || run->status.attempts.size() > 1;
      Record(ResultOfRun(*run, seen_.now), did_work);
      if (!run->WroteDump() || !did_work) continue;
      ListDump(*run, status_);
      if (run->status.phase == Phase::kSucceeded) CountForTest(seen_, *run, status_.tests);
    }
    if (status_.active) FollowActive(*status_.active);
    if (status_.active) return;
    status_.active = FindResumed(seen_.runs);
    if (status_.active) decision_.irreversible = true;
  }

  void FollowActive(ActiveRun& active) {
    if (const Resource* run = FindRun(seen_.runs, active.name)) {
      active.uid = kube::Uid(run->object);
      return;
    }
    if (active.awaits_room) return;
    decision_.irreversible = true;
    if (!active.uid.empty())
      return Fail(active, {"RunDeleted", "it was deleted before it finished"});
    decision_.create_run = seen_.run_rejection.empty();
    if (!decision_.create_run) decision_.Revisit(kBlockedPoll);
  }

  void Fail(const ActiveRun& run, const Cause& cause) {
    Record({run.name, false, cause, std::chrono::floor<seconds>(seen_.now)}, true);
  }

  void Record(const FinishedRun& run, bool did_work) {
    if (IsActive(run.name)) status_.active.reset();
    decision_.irreversible = true;
    status_.last_run = run;
    status_.retention_due = true;
    NoteDebris(seen_, run, status_.debris);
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
    MakeRoom(seen_, status_);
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
    if (name && FindRun(seen_.runs, *name) == nullptr && FindRun(seen_.tests, *name) == nullptr)
      return name;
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
    const Resource* run = FindRun(seen_.runs, active.name);
    if (run != nullptr && CannotStart(*run, seen_.now)) {
      decision_.Delete(*run);
      Fail(active, {run->status.cause.reason,
                    "it could not start when the next run was due: " + run->status.cause.message});
    } else if (!seen_.run_rejection.empty()) {
      Fail(active, {"RunRejected", seen_.run_rejection});
    }
  }

  // These methods set the phase.

  void Describe() {
    const Time next = status_.next_schedule_time.value_or(seen_.now);
    const seconds left = std::chrono::ceil<seconds>(next - seen_.now);
    decision_.Revisit(left > seconds(0) ? std::min(left, kClockPoll) : kClockPoll);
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
    if (status_.active && status_.active->awaits_room)
      return {"Running", "removing what failed runs left, before " + what};
    const Resource* run = FindRun(seen_.runs, name);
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

  bool IsActive(const std::string& name) const {
    return status_.active && status_.active->name == name;
  }

  const ScheduleObservation& seen_;
  const Schedule& schedule_;
  ScheduleDecision decision_;
  ScheduleStatus& status_ = decision_.status;
};

}  // namespace

ScheduleDecision Decide(const ScheduleObservation& observed) {
  return ScheduleDecider(observed).Run();
}

}  // namespace headroom::controller
