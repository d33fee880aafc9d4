#include "operator/controller/schedule/pruning.h"

#include <algorithm>

#include "operator/controller/events.h"
#include "operator/controller/policy/helper_job.h"
#include "operator/controller/schedule/catalogue.h"
#include "operator/controller/schedule/manifests.h"
#include "operator/controller/schedule/runs.h"

namespace headroom::controller {
namespace {

// Retention reads the checksums of newer dumps, which can take hours.
constexpr std::chrono::hours kLongestPrune{24};
constexpr std::chrono::minutes kLongestWaitForRoom{10};
// Older debris is still removed, once the job finds it a day old.
constexpr size_t kMostDebris = 20;

void FollowPruner(const ScheduleObservation& seen, HelperJob& helper, ScheduleDecision& decision) {
  const std::string reason_before = helper.cause.reason;
  const HelperJobUpdate news = FollowHelperJob(helper, seen.pruner, seen.job_rejection, seen.now);
  decision.create_prune_job = news.needs_job;
  if (news.needs_job) {
    const auto needed = FoldersReadBy(JobKind::kImport, seen.schedule, seen.readers);
    decision.status.spared = {needed.begin(), needed.end()};
  }
  if (news.needs_job || news.ending) decision.irreversible = true;
  if (!news.ending) decision.Revisit(kBlockedPoll);
  if (news.ending && news.ending->result)
    AdoptListing(seen, *news.ending->result, helper.start_time, decision);
  if (helper.outcome == Outcome::kSucceeded) {
    decision.events.push_back({"Pruned", helper.cause.message});
  } else if (helper.cause.reason != reason_before && !IsOrdinary(helper.cause)) {
    decision.events.push_back(
        {"NotPruned", fmt::format("{}: {}", helper.cause.reason, helper.cause.message)});
  }
}

// The Job spares only what it was told of, and an Import marks its dump only while it runs. No
// prune removes the newest dump.
bool EndangersImport(const ScheduleObservation& seen, const ScheduleStatus& status) {
  if (!seen.schedule.spec().contains("retention") || seen.pruner.job.is_null()) return false;
  std::set<std::string> needed = FoldersReadBy(JobKind::kImport, seen.schedule, seen.readers);
  if (!status.backups.empty()) needed.erase(status.backups.front().name);
  return !std::ranges::includes(status.spared, needed);
}

// A backup matters more than room for it, so the run goes ahead if the Job is in any trouble.
void AwaitRoom(const HelperJob& helper, Time now, ActiveRun& run,
               std::vector<std::string>& debris) {
  if (helper.outcome == Outcome::kSucceeded) debris.clear();
  run.awaits_room =
      !helper.outcome && IsOrdinary(helper.cause) && now - helper.start_time < kLongestWaitForRoom;
}

// Most claims attach to one node at a time, so the two would keep each other from starting. The Job
// never waits for two tests in a row, nor for one that is stuck or has been overtaken by a run.
bool WaitsForTest(const ScheduleObservation& seen, const ScheduleStatus& status) {
  const RestoreTests& tests = status.tests;
  if (!tests.active || !status.last_run || tests.active->name != status.last_run->name)
    return false;
  const Time pruned = status.retention ? status.retention->start_time : Time();
  if (tests.last && tests.last->completion_time > pruned) return false;
  const Resource* test = FindRun(seen.tests, tests.active->name);
  return test == nullptr || !CannotStart(*test, seen.now);
}

}  // namespace

void NoteDebris(const ScheduleObservation& seen, const FinishedRun& run,
                std::vector<std::string>& debris) {
  std::erase(debris, run.name);
  if (seen.schedule.run_kind() != JobKind::kDump || run.cause.reason == "RunRejected") return;
  const Resource* dump = FindRun(seen.runs, run.name);
  if (dump != nullptr &&
      (dump->WroteDump() || std::ranges::none_of(dump->status.attempts, &AttemptStatus::ran)))
    return;
  if (debris.size() >= kMostDebris) debris.erase(debris.begin());
  debris.push_back(run.name);
}

void MakeRoom(const ScheduleObservation& seen, ScheduleStatus& status) {
  if (!status.active || status.debris.empty() || RetentionOf(seen.schedule).dry_run) return;
  status.active->awaits_room = true;
  // The Job that this replaces is repeated after the run.
  GiveUp(status.retention, seen.now);
  status.retention =
      NextHelperJob(seen.schedule.object, JobStep::kPrune, status.retention, seen.now);
  status.retention_due = false;
}

void DecidePruning(const ScheduleObservation& seen, ScheduleDecision& decision) {
  const Schedule& schedule = seen.schedule;
  ScheduleStatus& status = decision.status;
  std::optional<HelperJob>& helper = status.retention;
  const bool has_written =
      status.last_success_time || !status.backups.empty() || helper || !status.debris.empty();
  if (schedule.run_kind() != JobKind::kDump ||
      !(has_written || schedule.spec().contains("retention"))) {
    status.retention_due = false;
    return;
  }
  const std::optional<HelperJob>& stored = schedule.status.retention;
  if (helper && (!stored || stored->number != helper->number)) return;  // It is not yet stored.

  if (status.observed_generation != schedule.status.observed_generation && status.last_run) {
    status.retention_due = true;
    GiveUp(helper, seen.now);  // It may be about to remove what is now to be kept.
  }
  if (status.active && status.active->awaits_room && helper) {
    if (!helper->outcome) FollowPruner(seen, *helper, decision);
    return AwaitRoom(*helper, seen.now, *status.active, status.debris);
  }
  if (helper && !helper->outcome) {
    FollowPruner(seen, *helper, decision);
    if (!helper->outcome && EndangersImport(seen, status)) {
      status.retention_due = true;
      GiveUp(helper, seen.now);
    }
    if (helper->outcome) return;  // Its result is stored before the next one replaces it.
  }
  if (!status.retention_due || schedule.suspended() || WaitsForTest(seen, status)) return;
  if (helper && (!IsOrdinary(helper->cause) || seen.now - helper->start_time > kLongestPrune))
    GiveUp(helper, seen.now);
  if (helper && !helper->outcome) return;
  helper = NextHelperJob(schedule.object, JobStep::kPrune, helper, seen.now);
  status.retention_due = decision.create_prune_job = false;
}

}  // namespace headroom::controller
