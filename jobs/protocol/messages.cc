#include "jobs/protocol/messages.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/sizing/quantity.h"
#include "jobs/protocol/field_reader.h"
#include "jobs/protocol/spec.h"

namespace headroom {
namespace {

using nlohmann::json;

constexpr size_t kTerminationMessageBytes = 4096;
// A runtime splits a long log line into parts of 16 KiB, and the operator reads only the last few.
constexpr size_t kMostListedBackups = 1000;

json Envelope(std::string_view event, const ProgressReport& report) {
  json message = {{"protocol", kProtocolVersion}, {"event", event}, {"progress", report.progress}};
  if (report.plan) message["plan"] = *report.plan;
  return message;
}

ProgressReport ReportIn(const json& message) {
  ProgressReport report{.progress = message.at("progress")};
  if (message.contains("plan")) report.plan = message.at("plan").get<Plan>();
  return report;
}

template <typename Value>
std::optional<Value> OptionalIn(const json& message, const char* key) {
  if (!message.contains(key)) return std::nullopt;
  return message.at(key).get<Value>();
}

template <typename Read>
auto DecodeEvent(std::string_view line, std::string_view event, Read read)
    -> std::optional<decltype(read(json()))> {
  try {
    const json message = json::parse(line);
    if (message.at("event") != event || message.at("protocol") != kProtocolVersion) {
      return std::nullopt;
    }
    return read(message);
  } catch (const json::exception&) {
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

int ExitStatus(const JobResult& result) {
  if (result.outcome == Outcome::kSucceeded) return kExitDone;
  if (result.outcome != Outcome::kFailed) return kExitRetry;
  if (result.reason == NameOf(Reason::kPartial)) return kExitPartial;
  return result.reason == NameOf(Reason::kInvalidSpec) ? kExitUsage : kExitFailed;
}

std::string Encode(const Assignment& assignment) {
  json message = {{"protocol", kProtocolVersion},  {"kind", NameOf(assignment.kind)},
                  {"name", assignment.name},       {"namespace", assignment.namespace_name},
                  {"attempt", assignment.attempt}, {"spec", assignment.spec}};
  if (assignment.server_memory) message["serverMemory"] = FormatQuantity(*assignment.server_memory);
  if (assignment.server_use) message["serverMemoryUse"] = FormatQuantity(*assignment.server_use);
  if (!assignment.schedule.empty()) message["schedule"] = assignment.schedule;
  if (assignment.found_as_latest) message["foundAsLatest"] = true;
  if (!assignment.watched_hosts.empty()) message["watchedHosts"] = assignment.watched_hosts;
  if (assignment.step == JobStep::kWork) {
    message["plan"] = assignment.plan;
  } else {
    message["step"] = NameOf(assignment.step);
  }
  if (assignment.spread) {
    message["step"] = NameOf(*assignment.spread);
    if (!assignment.deal.empty()) message["deal"] = assignment.deal;
  }
  if (assignment.step == JobStep::kPrune) {
    const PruneOptions& prune = assignment.prune;
    if (prune.keep_last) message["retention"]["keepLast"] = *prune.keep_last;
    if (prune.max_age) message["retention"]["maxAge"] = FormatDuration(*prune.max_age);
    message.update(
        {{"keep", prune.keep}, {"dryRun", prune.dry_run}, {"abandoned", prune.abandoned}});
  }
  return ToLine(message);
}

Assignment DecodeAssignment(std::string_view text) {
  try {
    const json message = json::parse(text);
    if (message.at("protocol") != kProtocolVersion) {
      throw Error(Reason::kInvalidSpec,
                  "the operator speaks protocol {} and this job image {}; use the operator's image",
                  message.at("protocol").dump(), kProtocolVersion);
    }
    const FieldReader fields(&message, "");
    const auto spread = ParseEnum<SpreadStep>(message.value("step", ""));
    Assignment assignment{.kind = fields["kind"].Required().Choice(JobKind::kDump),
                          .namespace_name = message.at("namespace"),
                          .name = message.at("name"),
                          .attempt = message.at("attempt"),
                          .spec = message.at("spec"),
                          .server_memory = fields["serverMemory"].Size(),
                          .server_use = fields["serverMemoryUse"].Size(),
                          .step = spread ? JobStep::kWork : fields["step"].Choice(JobStep::kWork),
                          .spread = spread,
                          .deal = message.value("deal", ""),
                          .schedule = message.value("schedule", ""),
                          .found_as_latest = message.value("foundAsLatest", false),
                          .prune = ParseRetention(message.value("retention", json()))};
    if (assignment.step == JobStep::kWork) assignment.plan = message.at("plan");
    assignment.watched_hosts = message.value("watchedHosts", std::vector<std::string>());
    assignment.prune.keep = message.value("keep", std::vector<std::string>());
    assignment.prune.dry_run = message.value("dryRun", false);
    assignment.prune.abandoned = message.value("abandoned", std::vector<std::string>());
    return assignment;
  } catch (const json::exception& error) {
    throw Error(Reason::kInvalidSpec, "the job's assignment is not valid: {}", error.what());
  }
}

std::string Encode(const ProgressReport& report) { return ToLine(Envelope("progress", report)); }

std::string Encode(const JobResult& result) {
  json message = Envelope("outcome", result.last);
  message["outcome"] = NameOf(result.outcome);
  message["reason"] = result.reason;
  if (result.snapshot) {
    message["snapshot"] = *result.snapshot;
    // A part of the set would be a wrong one.
    if (result.snapshot->gtid_set.size() > kKiB) message["snapshot"].erase("gtidSet");
  }
  for (const auto& [key, text] :
       {std::pair("table", &result.table), {"file", &result.file}, {"hint", &result.hint}}) {
    if (!text->empty()) message[key] = Abbreviate(*text, 300);
  }
  if (!result.source.empty()) message["source"] = result.source;
  if (!result.deal.empty()) message["deal"] = result.deal;
  if (result.stored_bytes) message["storedBytes"] = *result.stored_bytes;
  if (result.proof) message["proof"] = *result.proof;
  const auto fits = [&] { return ToLine(message).size() < kTerminationMessageBytes; };
  const auto add_what_fits = [&](const char* key, const auto& items) {
    for (const auto& item : items) {
      message[key].push_back(item);
      if (fits()) continue;
      message[key].erase(message[key].size() - 1);
      break;
    }
  };

  message["notes"] = message["tables"] = json::array();
  if (!result.omissions.empty()) message["omissions"] = json::array();
  for (size_t length = 2048; length > 0; length /= 2) {
    message["message"] = Abbreviate(result.message, length);
    if (fits()) break;
  }
  const bool is_partial = result.reason == NameOf(Reason::kPartial);
  if (is_partial) add_what_fits("omissions", result.omissions);
  add_what_fits("notes", result.notes);
  add_what_fits("tables", result.tables);
  if (!is_partial) add_what_fits("omissions", result.omissions);
  if (result.backups) {
    std::vector<Backup> newest = *result.backups;
    newest.resize(std::min(newest.size(), kMostListedBackups));
    message["backups"] = newest;
    message["unlistedBackups"] =
        result.unlisted_backups + std::ssize(*result.backups) - std::ssize(newest);
  }
  return ToLine(message);
}

std::optional<ProgressReport> DecodeProgress(std::string_view line) {
  return DecodeEvent(line, "progress", ReportIn);
}

std::optional<JobResult> DecodeResult(std::string_view line) {
  return DecodeEvent(line, "outcome", [](const json& message) {
    return JobResult{
        .outcome =
            ParseEnum<Outcome>(message.at("outcome").get<std::string>()).value_or(Outcome::kFailed),
        .reason = message.at("reason"),
        .message = message.at("message"),
        .last = ReportIn(message),
        .notes = message.value("notes", std::vector<std::string>()),
        .tables = message.value("tables", std::vector<TableResult>()),
        .snapshot = OptionalIn<SnapshotPosition>(message, "snapshot"),
        .table = message.value("table", ""),
        .file = message.value("file", ""),
        .hint = message.value("hint", ""),
        .source = message.value("source", ""),
        .deal = message.value("deal", ""),
        .omissions = message.value("omissions", std::vector<Omission>()),
        .stored_bytes = OptionalIn<Bytes>(message, "storedBytes"),
        .proof = OptionalIn<Proof>(message, "proof"),
        .backups = OptionalIn<std::vector<Backup>>(message, "backups"),
        .unlisted_backups = message.value("unlistedBackups", int64_t{0})};
  });
}

void to_json(nlohmann::json& json, const Plan& plan) {
  json = {{"threads", plan.threads},
          {"bufferSize", FormatQuantity(plan.buffer_bytes)},
          {"batchSize", FormatQuantity(plan.batch_bytes)},
          {"sessionQuota", FormatQuantity(plan.session_quota)},
          {"serverRoom", FormatQuantity(plan.server_room)},
          {"limitedBy", NameOf(plan.limited_by)},
          {"explanation", plan.explanation}};
  if (!plan.session_settings.empty()) json["sessionSettings"] = plan.session_settings;
  if (plan.pods > 1 || plan.pods_limited_by) {
    json["pods"] = plan.pods;
    json["podsLimitedBy"] = NameOf(plan.pods_limited_by.value_or(LimitedBy::kParallelism));
  }
  if (plan.server_instances > 1) json["serverInstances"] = plan.server_instances;
}

void from_json(const nlohmann::json& json, Plan& plan) {
  const FieldReader fields(&json, "plan");
  const auto size = [&](std::string_view key) { return fields[key].Required().Size().value_or(0); };
  plan = {
      .threads = fields["threads"].Required().Integer(1, kMaxThreads).value_or(1),
      .buffer_bytes = size("bufferSize"),
      .batch_bytes = size("batchSize"),
      .session_quota = size("sessionQuota"),
      .server_room = size("serverRoom"),
      .limited_by = ParseEnum<LimitedBy>(json.value("limitedBy", "")).value_or(LimitedBy::kDefault),
      .explanation = json.value("explanation", ""),
      .session_settings = fields["sessionSettings"].TextMap(),
      .pods = fields["pods"].Integer(1, kMaxPods).value_or(1),
      .server_instances = fields["serverInstances"].Integer(1, kMaxPods).value_or(1)};
  if (json.contains("pods")) {
    plan.pods_limited_by =
        ParseEnum<LimitedBy>(json.value("podsLimitedBy", "")).value_or(LimitedBy::kParallelism);
  }
}

void to_json(nlohmann::json& json, const RecoveryWindow& window) {
  json = {{"end", window.end}};
  if (!window.start.empty()) json["start"] = window.start;
  if (!window.problem.empty()) json["problem"] = Abbreviate(window.problem, 500);
  for (const std::string& dump : window.dumps_without_position)
    json["dumpsWithoutPosition"].push_back(Abbreviate(dump, 200));
}

void from_json(const nlohmann::json& json, RecoveryWindow& window) {
  window = {json.value("start", ""), json.value("end", ""), json.value("problem", ""),
            json.value("dumpsWithoutPosition", std::vector<std::string>())};
}

void to_json(nlohmann::json& json, const Progress& progress) {
  json = {{"stage", progress.stage},
          {"percent", progress.percent},
          {"tablesDone", progress.tables_done},
          {"tablesTotal", progress.tables_total},
          {"rows", progress.rows},
          {"bytes", progress.bytes},
          {"bytesPerSecond", progress.bytes_per_second},
          {"activeThreads", progress.active_threads}};
  if (progress.admitted_bytes > 0) json["admittedBytes"] = progress.admitted_bytes;
  if (progress.eta_seconds) json["etaSeconds"] = *progress.eta_seconds;
  if (!progress.waiting_for.empty()) json["waitingFor"] = progress.waiting_for;
  if (!progress.waiting_detail.empty()) json["waitingDetail"] = progress.waiting_detail;
  if (progress.history_list_growth) json["historyListGrowth"] = *progress.history_list_growth;
  if (progress.window) json["window"] = *progress.window;
}

void from_json(const nlohmann::json& json, Progress& progress) {
  progress = {.stage = json.value("stage", ""),
              .percent = json.value("percent", 0),
              .tables_done = json.value("tablesDone", int64_t{0}),
              .tables_total = json.value("tablesTotal", int64_t{0}),
              .rows = json.value("rows", int64_t{0}),
              .bytes = json.value("bytes", Bytes{0}),
              .bytes_per_second = json.value("bytesPerSecond", Bytes{0}),
              .active_threads = json.value("activeThreads", 0),
              .waiting_for = json.value("waitingFor", ""),
              .waiting_detail = json.value("waitingDetail", ""),
              .admitted_bytes = json.value("admittedBytes", Bytes{0}),
              .window = OptionalIn<RecoveryWindow>(json, "window")};
  if (json.contains("etaSeconds")) progress.eta_seconds = json.at("etaSeconds").get<int64_t>();
  if (json.contains("historyListGrowth"))
    progress.history_list_growth = json.at("historyListGrowth").get<int64_t>();
}

void to_json(nlohmann::json& json, const TableResult& result) {
  json = {{"table", result.table}, {"result", result.result}};
  if (!result.detail.empty()) json["detail"] = result.detail;
}

void from_json(const nlohmann::json& json, TableResult& result) {
  result = {
      .table = json.at("table"), .result = json.at("result"), .detail = json.value("detail", "")};
}

void to_json(nlohmann::json& json, const SnapshotPosition& position) {
  json = {{"consistency", position.consistency}};
  if (!position.binlog_file.empty()) {
    json.update(
        {{"binlogFile", position.binlog_file}, {"binlogPosition", position.binlog_position}});
  }
  if (!position.gtid_set.empty()) json["gtidSet"] = position.gtid_set;
  if (!position.timestamp.empty()) json["timestamp"] = position.timestamp;
}

void from_json(const nlohmann::json& json, SnapshotPosition& position) {
  position = {json.value("consistency", ""), json.value("binlogFile", ""),
              json.value("binlogPosition", ""), json.value("gtidSet", ""),
              json.value("timestamp", "")};
}

void to_json(nlohmann::json& json, const Omission& omission) {
  json = {{"kind", omission.kind}, {"name", omission.name}, {"why", omission.why}};
}

void from_json(const nlohmann::json& json, Omission& omission) {
  omission = {json.at("kind"), json.at("name"), json.at("why")};
}

void to_json(nlohmann::json& json, const Backup& backup) {
  json = {{"name", backup.name},
          {"time", backup.time},
          {"storedBytes", backup.stored_bytes},
          {"state", NameOf(backup.state)},
          {"encrypted", backup.encrypted}};
  if (!backup.proven_time.empty()) json["provenTime"] = backup.proven_time;
}

void from_json(const nlohmann::json& json, Backup& backup) {
  backup = {json.at("name"),
            json.at("time"),
            json.at("storedBytes"),
            ParseEnum<BackupState>(json.value("state", "")).value_or(BackupState::kDamaged),
            json.value("encrypted", false),
            json.value("provenTime", "")};
}

void to_json(nlohmann::json& json, const Proof& proof) {
  json = {{"dumpTime", proof.dump_time}, {"restoreSeconds", proof.restore_seconds}};
}

void from_json(const nlohmann::json& json, Proof& proof) {
  proof = {json.at("dumpTime"), json.at("restoreSeconds")};
}

std::string ToLine(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace headroom
