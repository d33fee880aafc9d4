#pragma once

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

  Limits limits;
  std::optional<Plan> ceiling;

  // Forget the run's earlier work. The engine clears this once it has done so, and a later attempt
  // with the same request then resumes.
  bool restart = false;

  // The engine sets this, since no later attempt can read a pipe from its start.
  bool pipe_was_read = false;

  // Of an import: compare the dump with the tables that it would become, and change nothing.
  bool verify_only = false;

  DumpOptions dump;
  ImportOptions import;
  AnalyzeOptions analyze;
};

}  // namespace headroom
