#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sizing/plan.h"
#include "engine/sizing/retry.h"

namespace headroom {

inline constexpr int kMostKept = 1'000'000;

struct DatabaseSpec {
  std::string host;
  int port = 3306;
  std::string user;
  std::optional<TlsMode> tls_mode;  // By default a CA makes it kVerifyCa.
  std::string tls_secret;
  bool allows_cleartext_password = false;
};

// The contents of `to.s3` or `from.s3`.
struct S3Spec {
  std::string bucket;
  std::string prefix;
  // They are keyed by their names in a URL.
  std::map<std::string, std::string, std::less<>> options;
  std::string secret;  // The names of the Secrets, if any.
  std::string ca_secret;
};

// A second place beside that of `to` or `from`.
struct StorageSpec {
  std::string path;
  std::optional<S3Spec> s3;
};

// The part of a resource's spec that the job acts on, with defaults applied. Flags fill the same
// struct. What only shapes the pod (Secrets, claims, placement, `suspend`) is not here.
struct JobSpec {
  JobKind kind = JobKind::kDump;
  DatabaseSpec database;
  std::vector<std::string> tables;
  std::map<std::string, std::string> session_variables;
  // They come from `resources.limits`, `database.memoryLimit`, `threads` and `parallelism`.
  Limits limits;
  int max_attempts = kDefaultMaxAttempts;
  std::string run_id;
  std::string path;  // The dump's folder, relative to the volume. Empty means the volume's root.
  std::optional<S3Spec> s3;  // If set, it replaces the volume.
  // Whether `from.latest` asks for the newest complete dump in the folders just below the path or
  // the prefix.
  bool latest = false;
  // The value of `from.dumpRef.name`, which replaces both `path` and `s3`. The operator hands a job
  // that Dump's storage instead.
  std::string dump_ref;
  std::optional<StorageSpec> companion;  // An Import's `pointInTime.logs`, or an archive's `dumps`.

  PaceOptions pace;
  DumpOptions dump;
  ImportOptions import;
  AnalyzeOptions analyze;
  RestoreTestOptions restore_test;
  ArchiveOptions archive;
  // The name of the Secret in `decrypt.secretRef`, if any.
  std::string decrypt_secret;
};

// Reads the `spec` of a resource. Throws kInvalidSpec, naming the field. Unknown fields at the
// levels read here are errors, so that a misspelling in a file cannot change what a job does.
JobSpec ParseSpec(JobKind kind, const nlohmann::json& spec);

// Reads a file of mask rules, which is a Dump's `mask` without its key. Throws kInvalidSpec.
MaskOptions ParseMaskRules(const nlohmann::json& file);

// Throws kInvalidSpec unless a lag comes with replicas, and replicas with a lag.
void CheckThrottle(const ThrottleOptions& throttle);

// Reads a Schedule's `retention` (keepLast, maxAge), which may be null. Throws kInvalidSpec.
PruneOptions ParseRetention(const nlohmann::json& retention);

// These parsers serve flags and fields alike. Each returns nothing for text that is not of its
// form.
inline constexpr std::string_view kDurationForm = "a duration such as 30s or 1h30m";
inline constexpr std::string_view kTimeLimitForm = "a duration above zero, such as 90s, 6h or 30d";
std::optional<std::chrono::seconds> ParsePositiveDuration(std::string_view text);
inline constexpr std::string_view kRateForm = "a quantity of at least 1k, such as 20Mi";
std::optional<Bytes> ParseRate(std::string_view text);

}  // namespace headroom
