#pragma once

// These messages pass between the operator and a job pod. Readers ignore fields that they do not
// know, so the version rises only when a meaning changes, and a running Job survives an operator
// upgrade.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/options.h"
#include "engine/base/progress.h"
#include "engine/sizing/plan.h"
#include "engine/sizing/retry.h"

namespace headroom {

inline constexpr int kProtocolVersion = 1;

// Where a job pod finds the volume of one place, and its Secrets for S3.
struct StorageMounts {
  std::string_view name;  // The pod's volumes are named after it.
  std::string_view volume;
  std::string_view s3_keys;
  std::string_view s3_ca;
};
inline constexpr StorageMounts kMainMounts{"", "/data", "/etc/headroom/s3", "/etc/headroom/s3-ca"};
inline constexpr StorageMounts kCompanionMounts{
    "companion-", "/companion", "/etc/headroom/companion-s3", "/etc/headroom/companion-s3-ca"};
// The folder of its TLS Secret, with ca.crt, tls.crt and tls.key.
inline constexpr std::string_view kTlsMountPath = "/etc/headroom/tls";
// The folder of the Secret in `mask.keySecretRef`, and the name of its one file.
inline constexpr std::string_view kMaskKeyMountPath = "/etc/headroom/mask";
inline constexpr std::string_view kMaskKeyFile = "key";
// The folder of the Secret in `decrypt.secretRef`. Each file there holds age identities.
inline constexpr std::string_view kIdentitiesMountPath = "/etc/headroom/identities";
inline constexpr const char* kPasswordVariable = "MYSQL_PWD";
inline constexpr const char* kShardVariable = "JOB_COMPLETION_INDEX";

// The reason that a prepare step reports when it leaves work to its shards.
inline constexpr const char* kPrepared = "Prepared";

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitPartial = 3;
inline constexpr int kExitRetry = 75;

// What a pod is for. Only kWork has a plan.
enum class JobStep {
  kWork,
  // It finds the dump of an Import with `from.latest`, and names it in JobResult::source.
  kResolve,
  // It removes old dumps. The spec is a Dump whose `to` is the parent of a schedule's folders.
  // With no limit it removes only what failed runs left. Either way it lists JobResult::backups.
  kPrune,
  // It connects, and drops the scratch databases that a killed attempt of a RestoreTest left.
  kCleanUp,
};
constexpr auto EnumNames(JobStep /*tag*/) {
  return Spellings("Work", "Resolve", "Prune", "CleanUp");
}

// The operator's message to a job, which describes one attempt. The job leaves the spec's
// `deadline` to the operator.
struct Assignment {
  JobKind kind = JobKind::kDump;
  std::string namespace_name;
  std::string name;
  int attempt = 1;
  nlohmann::json spec;                 // The resource's spec as it stands, for ParseSpec().
  std::optional<Bytes> server_memory;  // The server's memory limit, as stated or discovered.
  // The server's use just before the attempt, if the cluster measures it.
  std::optional<Bytes> server_use;
  Plan plan;  // The job may only lower it.
  JobStep step = JobStep::kWork;
  // The step of a kWork attempt that is spread. There are `plan.pods` shards, and each finds its
  // index in kShardVariable.
  std::optional<SpreadStep> spread;
  std::string deal;  // The prepare step's JobResult::deal, which the shards receive.
  // The name of the Schedule, in the same namespace, that this is for. A dump records it, and
  // kPrune touches only the dumps that did.
  std::string schedule;
  bool found_as_latest = false;  // The spec names the dump that a kResolve step found.
  // The options of kPrune. `keep` names the dumps that other resources still need.
  PruneOptions prune;
  // The host names of the pods in which the operator sees an OOM kill of the server.
  std::vector<std::string> watched_hosts;
};

// A job's report to the operator. It is a log line, written about once a second and whenever the
// plan or the stage changes.
struct ProgressReport {
  Progress progress;
  std::optional<Plan> plan;  // The plan in use, once the job has checked it against the server.
};

// A job's result for the operator. It is the last log line, and the termination message.
struct JobResult {
  // In a pod it is kServerOomKilled only for a server that is none of the `watched_hosts`.
  Outcome outcome = Outcome::kFailed;
  std::string reason;  // A Reason's name; or Succeeded, AlreadyDone or kPrepared.
  std::string message;
  ProgressReport last;
  std::vector<std::string> notes;            // What the user should know, such as objects left out.
  std::vector<TableResult> tables;           // The tables that need attention come first.
  std::optional<SnapshotPosition> snapshot;  // It is set for a finished dump.
  // After a failure, these say what the job was working on and what to do, where that is known.
  std::string table;
  std::string file;
  std::string hint;
  // The result of kResolve: the dump's whole `volume.path` or `s3.prefix`, which replaces the
  // spec's.
  std::string source;
  std::string deal;  // The work that an Analyze's prepare step has assigned to the shards.
  std::vector<Omission> omissions;
  std::optional<Bytes> stored_bytes;  // It is set for a finished dump, whole or partial.
  std::optional<Proof> proof;         // It is set by a restore test that proved all of its dump.
  std::optional<std::vector<Backup>> backups;  // The dumps that kPrune has left, newest first.
  int64_t unlisted_backups = 0;                // How many older ones Encode() has left off.
};

int ExitStatus(const JobResult& result);

std::string Encode(const Assignment& assignment);
// Throws kInvalidSpec.
Assignment DecodeAssignment(std::string_view text);

// Each returns one line, without the newline. A result is cut to fit a termination message (4,096
// bytes), losing omissions first, then tables, and then notes; a Partial dump's omissions go last.
// It has no GTID set of over 1 KiB. Only its backups, of which it holds the newest thousand, can
// make it longer. The operator then reads it from the log.
std::string Encode(const ProgressReport& report);
std::string Encode(const JobResult& result);

// These return nothing for any other kind of line, and for text that is cut short or is not JSON.
std::optional<ProgressReport> DecodeProgress(std::string_view line);
std::optional<JobResult> DecodeResult(std::string_view line);

// These are also the forms of `status.plan`, `status.progress`, `status.snapshot` and
// `status.tables[]`. A plan's sizes are quantities ("96Mi"). Reading throws
// nlohmann::json::exception or Error. NOLINTBEGIN(readability-identifier-naming): nlohmann-json
// looks for these names.
void to_json(nlohmann::json& json, const Plan& plan);
void from_json(const nlohmann::json& json, Plan& plan);
void to_json(nlohmann::json& json, const RecoveryWindow& window);
void from_json(const nlohmann::json& json, RecoveryWindow& window);
void to_json(nlohmann::json& json, const Progress& progress);
void from_json(const nlohmann::json& json, Progress& progress);
void to_json(nlohmann::json& json, const TableResult& result);
void from_json(const nlohmann::json& json, TableResult& result);
void to_json(nlohmann::json& json, const SnapshotPosition& position);
void from_json(const nlohmann::json& json, SnapshotPosition& position);
void to_json(nlohmann::json& json, const Omission& omission);
void from_json(const nlohmann::json& json, Omission& omission);
void to_json(nlohmann::json& json, const Backup& backup);
void from_json(const nlohmann::json& json, Backup& backup);
void to_json(nlohmann::json& json, const Proof& proof);
void from_json(const nlohmann::json& json, Proof& proof);
// NOLINTEND(readability-identifier-naming)

// Returns one line of JSON. Bytes that are not UTF-8, as in a server's message, become U+FFFD.
std::string ToLine(const nlohmann::json& json);

}  // namespace headroom
