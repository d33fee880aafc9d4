#pragma once

// Decide() is the reconciler's whole policy, as one pure function of what was observed.

#include <chrono>
#include <optional>
#include <string>

#include "operator/controller/objects/resource.h"
#include "operator/controller/policy/diagnosis.h"
#include "operator/controller/server/server.h"
#include "operator/controller/server/server_queue.h"

namespace headroom::controller {

struct Observation {
  Resource resource;
  Time now;
  JobObjects attempt;   // The objects of the open attempt.
  JobObjects resolver;  // The objects of the open Job that looks for the latest dump.
  JobObjects clean_up;  // The objects of the open Job that drops scratch databases.
  Json dump;      // The Dump that `dumpRef` names, until it is pinned. It is null if there is none.
  Server server;  // It is not observed while an attempt is starting or running.
  Neighbours neighbours;  // They are not observed while an attempt's pod runs.
  std::string rejection;  // The API server's answer, if it has just refused the Job.
  // The claim that several pods are to mount, if it was looked for. It is null if there is none.
  std::optional<Json> claim;
  std::optional<Bytes> server_use;  // It is measured only when an attempt is about to start.
};

// An action is only ever asked for by a status that is already stored, so an operator that dies at
// any point leaves its successor the same decision.
enum class Action { kNone, kCreateJob, kDeleteJob };

struct Decision {
  Status status;
  Action action = Action::kNone;
  // Whether the decision starts or ends an attempt, or creates a Job, and so must not rest on a
  // stale cache.
  bool irreversible = false;
  // When to look again even if no watched object changes.
  std::optional<std::chrono::seconds> revisit;
};

Decision Decide(const Observation& observed);

// Returns how often to read a running job's progress: every second at first, later every ten. Each
// shard has a log of its own, so many of them take longer.
std::chrono::seconds ProgressInterval(const AttemptStatus& attempt, Time now);

}  // namespace headroom::controller
