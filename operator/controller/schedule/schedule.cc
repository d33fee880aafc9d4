#include "operator/controller/schedule/schedule.h"

#include "engine/sizing/quantity.h"
#include "jobs/protocol/messages.h"
#include "operator/controller/events.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

std::optional<ActiveRun> ReadActiveRun(const Json& run) {
  if (run.is_null()) return std::nullopt;
  return ActiveRun{Text(run, {"name"}), Text(run, {"uid"}), At(run, {"awaitsRoom"}) == true};
}

Json WriteActiveRun(const std::optional<ActiveRun>& run) {
  if (!run) return nullptr;
  Json json = Compact({{"name", run->name}, {"uid", run->uid}});
  if (run->awaits_room) json["awaitsRoom"] = true;
  return json;
}

std::optional<FinishedRun> ReadFinishedRun(const Json& run) {
  if (run.is_null()) return std::nullopt;
  return FinishedRun{Text(run, {"name"}), Text(run, {"phase"}) == NameOf(Phase::kSucceeded),
                     ReadCause(run), ReadTime(run, "completionTime").value_or(Time())};
}

Json WriteFinishedRun(const std::optional<FinishedRun>& run) {
  if (!run) return nullptr;
  return {{"name", run->name},
          {"phase", NameOf(run->succeeded ? Phase::kSucceeded : Phase::kFailed)},
          {"reason", run->cause.reason},
          {"message", run->cause.message},
          {"completionTime", Timestamp(run->completion_time)}};
}

RestoreTests ReadRestoreTests(const Json& json) {
  RestoreTests tests{.untested_dumps = ReadOptional<int>(json, "untestedDumps").value_or(0),
                     .active = ReadActiveRun(At(json, {"active"})),
                     .last = ReadFinishedRun(At(json, {"lastRun"})),
                     .unproven_since = ReadTime(json, "unprovenSince")};
  if (const Json& due = At(json, {"due"}); !due.is_null())
    tests.due = DumpToTest{Text(due, {"name"}), At(due, {"from"})};
  return tests;
}

Json WriteRestoreTests(const RestoreTests& tests) {
  Json json = Compact({{"active", WriteActiveRun(tests.active)},
                       {"lastRun", WriteFinishedRun(tests.last)},
                       {"unprovenSince", Timestamp(tests.unproven_since)}});
  if (tests.untested_dumps > 0) json["untestedDumps"] = tests.untested_dumps;
  if (tests.due) json["due"] = {{"name", tests.due->name}, {"from", tests.due->from}};
  return json;
}

Json WriteBackups(const std::vector<Backup>& backups) {
  Json list = backups;
  for (Json& backup : list) backup["storedSize"] = FormatSize(backup["storedBytes"].get<Bytes>());
  return list;
}

// A Schedule that is armed is Ready however its runs end. Otherwise one bad night would hold back
// everything that Flux applies after it, the fix included.
Json ScheduleConditions(const ScheduleStatus& status, const Json& previous, Time now) {
  Conditions conditions(previous, status.observed_generation, now);
  const bool invalid = status.phase == SchedulePhase::kInvalid;
  conditions.Add("Ready", !invalid, status.cause);
  if (invalid) conditions.Add("Stalled", true, status.cause);
  const auto add_result = [&](std::string_view type, const std::optional<FinishedRun>& run) {
    if (!run) return;
    conditions.Add(type, run->succeeded,
                   {run->cause.reason, fmt::format("{}: {}", run->name, run->cause.message)});
  };
  add_result("LastRunSucceeded", status.last_run);
  add_result("LastRestoreTestSucceeded", status.tests.last);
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
      .active = ReadActiveRun(At(json, {"active"})),
      .last_run = ReadFinishedRun(At(json, {"lastRun"})),
      .retention = ReadHelperJob(At(json, {"retention"})),
      .retention_due = At(json, {"retentionDue"}) == true,
      .spared = ReadList<std::string>(json, "spared"),
      .debris = ReadList<std::string>(json, "debris"),
      .backups = ReadList<Backup>(json, "backups"),
      .tests = ReadRestoreTests(At(json, {"restoreTest"}))};
  status.unlisted_backups =
      ReadOptional<int64_t>(json, "backupCount").value_or(0) - std::ssize(status.backups);
  if (const Json& proven = At(json, {"lastProven"}); !proven.is_null()) {
    status.last_proven = {Text(proven, {"name"}), proven.get<Proof>(),
                          ReadTime(json, "lastProvenTime").value_or(Time())};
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
               {"active", WriteActiveRun(status.active)},
               {"lastRun", WriteFinishedRun(status.last_run)},
               {"spared", status.spared},
               {"debris", status.debris},
               {"backups", WriteBackups(status.backups)},
               {"restoreTest", WriteRestoreTests(status.tests)},
               {"conditions", ScheduleConditions(status, previous, now)}};
  if (status.retention_due) json["retentionDue"] = true;
  if (!status.backups.empty())
    json["backupCount"] = std::ssize(status.backups) + status.unlisted_backups;
  if (const auto& proven = status.last_proven) {
    json["lastProvenTime"] = Timestamp(proven->time);
    json["lastProven"] = WriteProof(proven->proof);
    json["lastProven"]["name"] = proven->name;
  }
  return Compact(json);
}

}  // namespace headroom::controller
