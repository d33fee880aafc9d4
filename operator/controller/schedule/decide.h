#pragma once

// A Schedule's whole policy, as one pure function of what was observed.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "operator/controller/policy/diagnosis.h"
#include "operator/controller/schedule/schedule.h"

namespace headroom::controller {

struct ScheduleObservation {
  Schedule schedule;
  Time now;
  std::vector<Resource> runs;  // Those that it owns, and that are not being deleted.
  JobObjects pruner;           // Of an open errand.
  // The API server's answers, if it has just refused the active run or the errand's Job.
  std::string run_rejection;
  std::string job_rejection;
};

// As for a run, only a status that is already stored asks for something to be created.
struct ScheduleDecision {
  ScheduleStatus status;
  bool create_run = false;
  bool create_prune_job = false;
  std::vector<Json> delete_runs;
  bool irreversible = false;  // It must not rest on a stale cache.
  std::vector<Cause> events;
  std::optional<std::chrono::seconds> revisit;
};

ScheduleDecision Decide(const ScheduleObservation& observed);

}  // namespace headroom::controller
