#include "operator/controller/objects/status.h"

#include "engine/sizing/quantity.h"
#include "jobs/protocol/messages.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr std::string_view kServerMemoryKnown = "ServerMemoryKnown";

std::optional<Outcome> ReadOutcome(const Json& json) {
  if (!json.contains("outcome")) return std::nullopt;
  return ParseEnum<Outcome>(Text(json, {"outcome"})).value_or(Outcome::kFailed);
}

AttemptStatus ReadAttempt(const Json& json) {
  return {.job = Text(json, {"job"}),
          .job_uid = Text(json, {"jobUID"}),
          .generation = json.value("generation", int64_t{0}),
          .plan = json.at("plan"),
          .start_time = ReadTime(json, "startTime").value_or(Time()),
          .ran = json.value("ran", false),
          .earlier_kills = ReadList<std::string>(json, "earlierServerKills"),
          .stop = ParseEnum<Stop>(Text(json, {"stop"})),
          .end_time = ReadTime(json, "endTime"),
          .outcome = ReadOutcome(json),
          .cause = ReadCause(json),
          .step = ParseEnum<SpreadStep>(Text(json, {"step"})),
          .deal = Text(json, {"deal"}),
          .server_use = ParseBytes(Text(json, {"serverMemoryUse"})),
          .saw_kill = json.value("serverKillSeen", false),
          .shared_with = Text(json, {"serverSharedWith"})};
}

Json WriteAttempt(const AttemptStatus& attempt) {
  Json plan = attempt.plan;
  plan.erase("explanation");
  return Compact(
      {{"job", attempt.job},
       {"jobUID", attempt.job_uid},
       {"step", NameOrNull(attempt.step)},
       {"deal", attempt.deal},
       {"generation", attempt.generation},
       {"threads", attempt.plan.threads},
       {"plan", plan},
       {"serverMemoryUse", attempt.server_use ? FormatQuantity(*attempt.server_use) : ""},
       {"startTime", Timestamp(attempt.start_time)},
       {"ran", attempt.ran},
       {"earlierServerKills", attempt.earlier_kills},
       {"serverKillSeen", attempt.saw_kill ? Json(true) : Json()},
       {"serverSharedWith", attempt.shared_with},
       {"stop", NameOrNull(attempt.stop)},
       {"endTime", Timestamp(attempt.end_time)},
       {"outcome", NameOrNull(attempt.outcome)},
       {"reason", attempt.cause.reason},
       {"message", attempt.cause.message}});
}

Json WriteServer(const ServerStatus& server) {
  return Compact(
      {{"id", server.id},
       {"pods", server.pods},
       {"memoryLimit", server.memory_limit ? FormatQuantity(*server.memory_limit) : ""}});
}

// What holds only while a job runs is shown only then.
Json WriteProgress(Progress progress, Phase phase) {
  if (phase != Phase::kRunning) {
    progress.waiting_for = progress.waiting_detail = "";
    progress.admitted_bytes = 0;
  }
  Json json = progress;
  if (phase != Phase::kRunning) return json;
  if (progress.bytes > 0) json["rate"] = FormatSize(progress.bytes_per_second) + "/s";
  if (progress.eta_seconds)
    json["eta"] = FormatDuration(std::chrono::seconds(*progress.eta_seconds));
  return json;
}

// Ready, Reconciling and Stalled follow kstatus, for which the last two are absent unless true.
Json WriteConditions(const Status& status, const Json& previous, Time now) {
  Conditions conditions(previous, status.observed_generation, now);
  const bool archives = status.phase == Phase::kRunning && status.window && status.progress &&
                        status.progress->stage == "Archiving" &&
                        status.progress->waiting_for.empty();
  conditions.Add("Ready", status.phase == Phase::kSucceeded || archives, status.cause);
  if (status.phase == Phase::kFailed) conditions.Add("Stalled", true, status.cause);
  if (!status.IsFinished() && status.phase != Phase::kSuspended && !archives) {
    conditions.Add("Reconciling", true, status.cause);
  }
  if (status.server) {
    conditions.Add(kServerMemoryKnown, status.server->memory_limit.has_value(),
                   status.server->source);
  }
  return conditions.json();
}

}  // namespace

std::optional<HelperJob> ReadHelperJob(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return HelperJob{.job = Text(json, {"job"}),
                   .job_uid = Text(json, {"jobUID"}),
                   .number = json.value("number", 0),
                   .generation = json.value("generation", int64_t{0}),
                   .earlier_failures = json.value("earlierFailures", 0),
                   .start_time = ReadTime(json, "startTime").value_or(Time()),
                   .end_time = ReadTime(json, "endTime"),
                   .outcome = ReadOutcome(json),
                   .cause = ReadCause(json),
                   .notes = ReadList<std::string>(json, "notes")};
}

Json WriteHelperJob(const std::optional<HelperJob>& helper) {
  if (!helper) return nullptr;
  return Compact({{"job", helper->job},
                  {"jobUID", helper->job_uid},
                  {"number", helper->number},
                  {"generation", helper->generation},
                  {"earlierFailures", helper->earlier_failures},
                  {"startTime", Timestamp(helper->start_time)},
                  {"endTime", Timestamp(helper->end_time)},
                  {"outcome", NameOrNull(helper->outcome)},
                  {"reason", helper->cause.reason},
                  {"message", helper->cause.message},
                  {"notes", helper->notes}});
}

Json WriteProof(const std::optional<Proof>& proof) {
  if (!proof) return nullptr;
  Json json = *proof;
  json["restoreDuration"] = FormatDuration(std::chrono::seconds(proof->restore_seconds));
  return json;
}

std::vector<AttemptRecord> Status::History(size_t first) const {
  std::vector<AttemptRecord> history;
  for (size_t i = first; i < attempts.size(); ++i) {
    const AttemptStatus& attempt = attempts[i];
    if (attempt.outcome && attempt.Counts()) history.push_back({attempt.plan, *attempt.outcome});
  }
  return history;
}

Status ReadStatus(const Json& json) {
  Status status{
      .observed_generation = ReadOptional<int64_t>(json, "observedGeneration").value_or(-1),
      .phase = ParseEnum<Phase>(Text(json, {"phase"})).value_or(Phase::kPending),
      .cause = ReadCause(json),
      .failure = {Text(json, {"failure", "table"}), Text(json, {"failure", "file"}),
                  Text(json, {"failure", "hint"})},
      .active_since = ReadTime(json, "activeSince"),
      .last_resume = Text(json, {"lastResume"}),
      .resumed_after = ReadOptional<size_t>(json, "resumedAfter").value_or(0),
      .source = At(json, {"source"}),
      .resolver = ReadHelperJob(At(json, {"resolver"})),
      .queue_time = ReadTime(json, "queueTime"),
      .plan = ReadOptional<Plan>(json, "plan"),
      .plan_inherited_from = Text(json, {"planInheritedFrom"}),
      .progress = ReadOptional<Progress>(json, "progress"),
      .window = ReadOptional<RecoveryWindow>(json, "window"),
      .progress_time = ReadTime(json, "progressTime"),
      .notes = ReadList<std::string>(json, "notes"),
      .tables = ReadList<TableResult>(json, "tables"),
      .snapshot = ReadOptional<SnapshotPosition>(json, "snapshot"),
      .completion_time = ReadTime(json, "completionTime"),
      .omissions = ReadList<Omission>(json, "omissions"),
      .stored_bytes = ReadOptional<Bytes>(json, "storedBytes"),
      .pruned_time = ReadTime(json, "prunedTime"),
      .proof = ReadOptional<Proof>(json, "proof"),
      .scratch = ParseEnum<Scratch>(Text(json, {"scratch"})),
      .clean_up = ReadHelperJob(At(json, {"cleanUp"})),
      .clean_up_since = ReadTime(json, "cleanUpSince")};
  if (const Json& server = At(json, {"server"}); !server.is_null()) {
    status.server = {
        .id = Text(server, {"id"}),
        .pods = ReadList<std::string>(server, "pods"),
        .memory_limit = ParseBytes(Text(server, {"memoryLimit"})),
        .source = ReadCause(kube::Find(At(json, {"conditions"}), "type", kServerMemoryKnown))};
  }
  if (json.contains("gaveWay")) status.gave_way = ReadCause(json.at("gaveWay"));
  for (const Json& attempt : At(json, {"attempts"})) {
    status.attempts.push_back(ReadAttempt(attempt));
  }
  return status;
}

Json WriteStatus(const Status& status, const Json& previous, Time now) {
  const Failure& failure = status.failure;
  Json json = {
      {"observedGeneration", status.observed_generation},
      {"phase", NameOf(status.phase)},
      {"reason", status.cause.reason},
      {"message", status.cause.message},
      {"failure",
       Compact({{"table", failure.table}, {"file", failure.file}, {"hint", failure.hint}})},
      {"activeSince", Timestamp(status.active_since)},
      {"lastResume", status.last_resume},
      {"source", status.source},
      {"resolver", WriteHelperJob(status.resolver)},
      {"plan", OrNull(status.plan)},
      {"planInheritedFrom", status.plan_inherited_from},
      {"window", OrNull(status.window)},
      {"progressTime", Timestamp(status.progress_time)},
      {"attemptCount", status.attempts.size()},
      {"notes", status.notes},
      {"tables", status.tables},
      {"snapshot", OrNull(status.snapshot)},
      {"completionTime", Timestamp(status.completion_time)},
      {"omissions", status.omissions},
      {"storedBytes", OrNull(status.stored_bytes)},
      {"storedSize", status.stored_bytes ? FormatSize(*status.stored_bytes) : ""},
      {"prunedTime", Timestamp(status.pruned_time)},
      {"proof", WriteProof(status.proof)},
      {"scratch", NameOrNull(status.scratch)},
      {"cleanUp", WriteHelperJob(status.clean_up)},
      {"cleanUpSince", Timestamp(status.clean_up_since)},
      {"conditions", WriteConditions(status, previous, now)}};
  if (status.progress) json["progress"] = WriteProgress(*status.progress, status.phase);
  if (status.resumed_after > 0) json["resumedAfter"] = status.resumed_after;
  if (status.server) json["server"] = WriteServer(*status.server);
  if (status.queue_time) json["queueTime"] = kube::FormatTime(*status.queue_time);
  if (status.gave_way) {
    json["gaveWay"] = {{"reason", status.gave_way->reason}, {"message", status.gave_way->message}};
  }
  if (!status.attempts.empty()) json["startTime"] = Timestamp(status.attempts.front().start_time);
  for (const AttemptStatus& attempt : status.attempts) {
    json["attempts"].push_back(WriteAttempt(attempt));
  }
  return Compact(json);
}

}  // namespace headroom::controller
