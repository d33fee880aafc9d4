#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/sizing/plan.h"
#include "engine/sql/endpoint.h"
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

  // `location` is a place above dumps. The engine clears this when it has put one of them there,
  // so that a later attempt cannot take another.
  bool latest = false;
  // Set by the engine, and kept between attempts: while it lives, no prune removes the dump
  // that an import reads, and TiDB keeps the snapshot that a dump reads.
  std::shared_ptr<void> read_mark;

  // Whether to sit out the hours until a window opens. The operator does that without a pod.
  bool awaits_window = true;

  // Empty where one process does it all. `limits.max_pods` is the most for kPrepare, and exactly
  // `shard.count` for kShard.
  std::optional<SpreadStep> step;
  Shard shard;
  std::string deal;  // Summary::deal, for a shard.

  Limits limits;
  std::optional<Plan> ceiling;

  // Forget the run's earlier work. The engine clears this once it has done so, and a later attempt
  // with the same request then resumes.
  bool restart = false;

  // The engine sets this, since no later attempt can read a pipe from its start.
  bool pipe_was_read = false;

  // Of an import: compare the dump with the tables that it would become, and change nothing.
  bool verify_only = false;

  PaceOptions pace;  // The caller keeps the deadline and the stall timeout, with an Alarm.
  DumpOptions dump;
  ImportOptions import;
  AnalyzeOptions analyze;
};

}  // namespace headroom
