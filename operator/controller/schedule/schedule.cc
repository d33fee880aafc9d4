#include "operator/controller/schedule/schedule.h"

#include "operator/controller/events.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

// A Schedule that is armed is Ready however its runs end. Otherwise one bad night would hold back
// everything that Flux applies after it, the fix included.
Json ScheduleConditions(const ScheduleStatus& status, const Json& previous, Time now) {
  Conditions conditions(previous, status.observed_generation, now);
  const bool invalid = status.phase == SchedulePhase::kInvalid;
  conditions.Add("Ready", !invalid, status.cause);
  if (invalid) conditions.Add("Stalled", true, status.cause);
  if (const auto& run = status.last_run) {
    conditions.Add("LastRunSucceeded", run->succeeded,
                   {run->cause.reason, fmt::format("{}: {}", run->name, run->cause.message)});
  }
  if (const auto& helper = status.retention; helper && !helper->job.empty()) {
    // A Job that cannot start never gets an outcome.
    const bool known = helper->outcome || !IsOrdinary(helper->cause);
    const bool pruned = helper->outcome == Outcome::kSucceeded;
    conditions.Add("Pruned", known ? std::optional(pruned) : std::nullopt, helper->cause);
  }
  return conditions.json();
}

}  // namespace

ScheduleStatus ReadScheduleStatus(const Json& json) {
  ScheduleStatus status{
      .observed_generation = ReadOptional<int64_t>(json, "observedGeneration").value_or(-1),
      .phase = ParseEnum<SchedulePhase>(Text(json, {"phase"})).value_or(SchedulePhase::kScheduled),
      .cause = ReadCause(json),
      .next_schedule_time = ReadTime(json, "nextScheduleTime"),
      .last_schedule_time = ReadTime(json, "lastScheduleTime"),
      .last_success_time = ReadTime(json, "lastSuccessTime"),
      .last_failure_time = ReadTime(json, "lastFailureTime"),
      .consecutive_failures = ReadOptional<int>(json, "consecutiveFailures").value_or(0),
      .last_run_now = Text(json, {"lastRunNow"}),
      .retention = ReadHelperJob(At(json, {"retention"})),
      .retention_due = At(json, {"retentionDue"}) == true};
  if (const Json& run = At(json, {"active"}); !run.is_null()) {
    status.active = {Text(run, {"name"}), Text(run, {"uid"})};
  }
  if (const Json& run = At(json, {"lastRun"}); !run.is_null()) {
    status.last_run = {Text(run, {"name"}), Text(run, {"phase"}) == NameOf(Phase::kSucceeded),
                       ReadCause(run), ReadTime(run, "completionTime").value_or(Time())};
  }
  return status;
}

Json WriteStatus(const ScheduleStatus& status, const Json& previous, Time now) {
  Json json = {{"observedGeneration", status.observed_generation},
               {"phase", NameOf(status.phase)},
               {"reason", status.cause.reason},
               {"message", status.cause.message},
               {"nextScheduleTime", Timestamp(status.next_schedule_time)},
               {"lastScheduleTime", Timestamp(status.last_schedule_time)},
               {"lastSuccessTime", Timestamp(status.last_success_time)},
               {"lastFailureTime", Timestamp(status.last_failure_time)},
               {"consecutiveFailures", status.consecutive_failures},
               {"lastRunNow", status.last_run_now},
               {"retention", WriteHelperJob(status.retention)},
               {"conditions", ScheduleConditions(status, previous, now)}};
  if (status.retention_due) json["retentionDue"] = true;
  if (const auto& run = status.active) {
    json["active"] = Compact({{"name", run->name}, {"uid", run->uid}});
  }
  if (const auto& run = status.last_run) {
    json["lastRun"] = {{"name", run->name},
                       {"phase", NameOf(run->succeeded ? Phase::kSucceeded : Phase::kFailed)},
                       {"reason", run->cause.reason},
                       {"message", run->cause.message},
                       {"completionTime", Timestamp(run->completion_time)}};
  }
  return Compact(json);
}

}  // namespace headroom::controller
