#pragma once

// What a Schedule creates: its runs, and the Job that removes old dumps. No I/O.

#include <optional>
#include <string>
#include <vector>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/schedule/schedule.h"

namespace headroom::controller {

// "nightly-20260131-0100", in UTC. The same for the same time, so that no run is created twice.
std::string RunName(const Schedule& schedule, Time due);

// The name of the run that a value of the annotation run-now asks for, if it can be part of one.
std::optional<std::string> RunName(const Schedule& schedule, const std::string& request);

// The name is also the run's ID and a Dump's folder, so that each run does its work anew.
Json BuildRun(const Schedule& schedule, const std::string& name);

// Throws kInvalidSpec.
PruneOptions RetentionOf(const Schedule& schedule);

// The Job of the errand in `status.retention`. It spares the folder of the active run, and those
// that the unfinished among `imports` read or wait for.
Json BuildPruneJob(const Schedule& schedule, const std::vector<Resource>& imports,
                   const JobDefaults& defaults);

}  // namespace headroom::controller
