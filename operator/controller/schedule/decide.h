#pragma once

// Decide() is a Schedule's whole policy, as one pure function of what was observed.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "operator/controller/policy/diagnosis.h"
#include "operator/controller/policy/leftovers.h"
#include "operator/controller/schedule/schedule.h"

namespace headroom::controller {

struct ScheduleObservation {
  Schedule schedule;
  Time now;
  std::vector<Resource> runs;     // The runs that it owns and that are not being deleted.
  std::vector<Resource> tests;    // Its RestoreTests, likewise.
  std::vector<Resource> readers;  // Everyone's runs that need a dump, while a helper Job is open.
  JobObjects pruner;              // The objects of an open helper Job.
  // The API server's answers, if it has just refused the active run or test, or the helper Job.
  std::string run_rejection;
  std::string test_rejection;
  std::string job_rejection;
};

// Says what to do for a Schedule. As with a run, only a stored status can ask for something to be
// created.
struct ScheduleDecision {
  ScheduleStatus status;
  bool create_run = false;
  bool create_test = false;
  bool create_prune_job = false;
  std::vector<Resource> delete_runs;  // They may be runs or tests.
  std::vector<Resource> update_runs;  // Dumps, each with the status that it is to have.
  bool irreversible = false;          // If set, the decision must not rest on a stale cache.
  std::vector<Cause> events;
  std::optional<std::chrono::seconds> revisit;

  void Revisit(std::chrono::seconds delay) { revisit = Sooner(revisit, delay); }
  void Delete(const Resource& run) {
    delete_runs.push_back(run);
    irreversible = true;
  }
};

// The poll period for what is not watched: a refusal, and the Events of a pod that does not start.
inline constexpr std::chrono::seconds kBlockedPoll{10};

ScheduleDecision Decide(const ScheduleObservation& observed);

}  // namespace headroom::controller
