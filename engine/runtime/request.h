#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sizing/plan.h"
#include "engine/sql/client/endpoint.h"
#include "engine/sql/server.h"
#include "engine/storage/age/keys.h"

namespace headroom {

// Everything that the engine needs for one attempt at a job.
struct JobRequest {
  JobKind kind = JobKind::kDump;
  Endpoint endpoint;
  SessionVariables session_variables;
  std::vector<std::string> tables;
  std::string location;  // Where the dump is. A URL may hold keys, so it is never shown.
  // An import's archive of the binary log, or an archive's dumps. It may be empty, and is never
  // shown.
  std::string companion;
  RunIdentity identity;
  std::string schedule;  // The schedule that a dump is a run of. It goes into the owner marker.

  // If set, `location` is a place above dumps, and the newest complete one there is meant.
  bool latest = false;
  bool found_as_latest = false;  // An earlier job has looked for it, and found `location`.
  // If set, the caller retries by itself, so on TiDB one more session outlives each attempt at a
  // dump.
  bool holds_snapshot = false;

  // The operator has started it, and so waits for a window without a pod.
  bool in_pod = false;

  // This process's step of a spread job, or empty if one process does the whole job.
  // `limits.max_pods` is an upper bound for kPrepare, and exactly `shard.count` for kShard.
  std::optional<SpreadStep> step;
  Shard shard;
  std::string deal;  // The Summary::deal that the prepare step left for the shards.

  Limits limits;
  std::optional<Plan> ceiling;

  bool restart = false;  // The run's earlier work is to be forgotten.

  // If set, an import only compares the dump with the tables that it would fill, and changes
  // nothing.
  bool verify_only = false;

  // If set, an import loads a copy that only a restore test will read. No stored program of it
  // runs, so one may name anything.
  bool into_scratch = false;

  std::vector<age::Identity> identities;  // They open encrypted files.
  std::string mask_key;

  PaceOptions pace;  // The caller keeps the deadline and the stall timeout, with an Alarm.
  DumpOptions dump;
  ImportOptions import;
  AnalyzeOptions analyze;
  RestoreTestOptions restore_test;
  ArchiveOptions archive;

  // Returns the keys that a dump or an archive is encrypted to. Throws kInvalidSpec.
  std::vector<age::Recipient> Recipients() const {
    std::vector<age::Recipient> recipients;
    recipients.reserve(encrypt().recipients.size());
    for (const std::string& text : encrypt().recipients)
      recipients.push_back(age::Recipient::Parse(text));
    return recipients;
  }
  const EncryptOptions& encrypt() const {
    return kind == JobKind::kBinlogArchive ? archive.encrypt : dump.encrypt;
  }
  bool ReplaysLog() const { return kind == JobKind::kImport && !companion.empty(); }
  bool MeansLatest() const { return latest || found_as_latest; }
  bool Encrypts() const { return !encrypt().recipients.empty(); }
};

}  // namespace headroom
