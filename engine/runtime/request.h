#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sizing/plan.h"
#include "engine/sql/client/endpoint.h"
#include "engine/sql/server.h"

namespace headroom {

// Everything that the engine needs for one attempt at a job.
struct JobRequest {
  JobKind kind = JobKind::kDump;
  Endpoint endpoint;
  SessionVariables session_variables;
  std::vector<std::string> tables;
  std::string location;  // Of the dump. A URL may hold keys, so it is never shown.
  RunIdentity identity;
  std::string schedule;  // That a dump is a run of, for its owner marker.

  // `location` is a place above dumps, and the newest complete one there is meant.
  bool latest = false;
  // The caller retries by itself, so on TiDB one more session outlives each attempt at a dump.
  bool holds_snapshot = false;

  // Whether to sit out the hours until a window opens. The operator does that without a pod.
  bool awaits_window = true;

  // Empty where one process does it all. `limits.max_pods` is the most for kPrepare, and exactly
  // `shard.count` for kShard.
  std::optional<SpreadStep> step;
  Shard shard;
  std::string deal;  // Summary::deal, for a shard.

  Limits limits;
  std::optional<Plan> ceiling;

  bool restart = false;  // The run's earlier work is to be forgotten.

  // Of an import: compare the dump with the tables that it would become, and change nothing.
  bool verify_only = false;

  PaceOptions pace;  // The caller keeps the deadline and the stall timeout, with an Alarm.
  DumpOptions dump;
  ImportOptions import;
  AnalyzeOptions analyze;
};

}  // namespace headroom
