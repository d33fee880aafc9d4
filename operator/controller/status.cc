#include "operator/controller/status.h"

#include "engine/sizing/quantity.h"
#include "jobs/protocol/messages.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr std::string_view kServerMemoryKnown = "ServerMemoryKnown";

template <typename T>
std::optional<T> ReadOptional(const Json& json, std::string_view field) {
  const Json& value = At(json, {field});
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

template <typename T>
std::vector<T> ReadList(const Json& json, std::string_view field) {
  return ReadOptional<std::vector<T>>(json, field).value_or(std::vector<T>());
}

std::optional<Time> ReadTime(const Json& json, std::string_view field) {
  return kube::ParseTime(Text(json, {field}));
}

Cause ReadCause(const Json& json) { return {Text(json, {"reason"}), Text(json, {"message"})}; }

AttemptStatus ReadAttempt(const Json& json) {
  AttemptStatus attempt{.job = Text(json, {"job"}),
                        .job_uid = Text(json, {"jobUID"}),
                        .generation = json.value("generation", int64_t{0}),
                        .plan = json.at("plan"),
                        .start_time = ReadTime(json, "startTime").value_or(Time()),
                        .ran = json.value("ran", false),
                        .earlier_kills = ReadList<std::string>(json, "earlierServerKills"),
                        .stop = ParseEnum<Stop>(Text(json, {"stop"})),
                        .end_time = ReadTime(json, "endTime"),
                        .cause = ReadCause(json)};
  if (json.contains("outcome")) {
    attempt.outcome = ParseEnum<Outcome>(Text(json, {"outcome"})).value_or(Outcome::kFailed);
  }
  return attempt;
}

// Each of these gives null for an absent value, which Compact() then leaves out.
template <typename T>
Json OrNull(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
template <typename Enum>
Json NameOrNull(std::optional<Enum> value) {
  return value ? Json(NameOf(*value)) : Json();
}
Json Timestamp(std::optional<Time> time) {
  return time ? Json(kube::FormatTime(std::chrono::floor<std::chrono::seconds>(*time))) : Json();
}

Json Compact(const Json& object) {
  Json compact = Json::object();
  for (const auto& [field, value] : object.items()) {
    const bool blank = value.is_string() ? value.get<std::string>().empty() : value.empty();
    if (!blank) compact[field] = value;
  }
  return compact;
}

Json WriteAttempt(const AttemptStatus& attempt) {
  Json plan = attempt.plan;
  plan.erase("explanation");
  return Compact({{"job", attempt.job},
                  {"jobUID", attempt.job_uid},
                  {"generation", attempt.generation},
                  {"threads", attempt.plan.threads},
                  {"plan", plan},
                  {"startTime", Timestamp(attempt.start_time)},
                  {"ran", attempt.ran},
                  {"earlierServerKills", attempt.earlier_kills},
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

// Ready, Reconciling and Stalled follow kstatus, for which the last two are absent unless true.
Json WriteConditions(const Status& status, const Json& previous, Time now) {
  Json conditions = Json::array();
  const auto add = [&](std::string_view type, bool holds, const Cause& cause) {
    const std::string value = holds ? "True" : "False";
    const Json& before = kube::Find(previous, "type", type);
    const bool unchanged = Text(before, {"status"}) == value;
    conditions.push_back(
        {{"type", type},
         {"status", value},
         {"reason", cause.reason},
         {"message", cause.message},
         {"observedGeneration", status.observed_generation},
         {"lastTransitionTime", unchanged ? At(before, {"lastTransitionTime"}) : Timestamp(now)}});
  };
  add("Ready", status.phase == Phase::kSucceeded, status.cause);
  if (status.phase == Phase::kFailed) add("Stalled", true, status.cause);
  if (!status.IsFinished() && status.phase != Phase::kSuspended) {
    add("Reconciling", true, status.cause);
  }
  if (status.server) {
    add(kServerMemoryKnown, status.server->memory_limit.has_value(), status.server->source);
  }
  return conditions;
}

}  // namespace

std::vector<Attempt> Status::History() const {
  std::vector<Attempt> history;
  for (const AttemptStatus& attempt : attempts) {
    if (attempt.outcome && attempt.Counts()) history.push_back({attempt.plan, *attempt.outcome});
  }
  return history;
}

Status ReadStatus(const Json& json) {
  Status status{
      .observed_generation = ReadOptional<int64_t>(json, "observedGeneration").value_or(-1),
      .phase = ParseEnum<Phase>(Text(json, {"phase"})).value_or(Phase::kPending),
      .cause = ReadCause(json),
      .queue_time = ReadTime(json, "queueTime"),
      .plan = ReadOptional<Plan>(json, "plan"),
      .plan_inherited_from = Text(json, {"planInheritedFrom"}),
      .progress = ReadOptional<Progress>(json, "progress"),
      .progress_time = ReadTime(json, "progressTime"),
      .notes = ReadList<std::string>(json, "notes"),
      .tables = ReadList<TableResult>(json, "tables"),
      .snapshot = ReadOptional<SnapshotPosition>(json, "snapshot"),
      .completion_time = ReadTime(json, "completionTime")};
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
  Json json = {{"observedGeneration", status.observed_generation},
               {"phase", NameOf(status.phase)},
               {"reason", status.cause.reason},
               {"message", status.cause.message},
               {"plan", OrNull(status.plan)},
               {"planInheritedFrom", status.plan_inherited_from},
               {"progress", OrNull(status.progress)},
               {"progressTime", Timestamp(status.progress_time)},
               {"attemptCount", status.attempts.size()},
               {"notes", status.notes},
               {"tables", status.tables},
               {"snapshot", OrNull(status.snapshot)},
               {"completionTime", Timestamp(status.completion_time)},
               {"conditions", WriteConditions(status, At(previous, {"conditions"}), now)}};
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
