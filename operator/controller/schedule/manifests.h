#pragma once

// These functions build what a Schedule creates: its runs, and the Job that removes old dumps.
// Nothing here does I/O.

#include <optional>
#include <string>
#include <vector>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/schedule/schedule.h"

namespace headroom::controller {

// Returns a name such as "nightly-20260131-0100", in UTC. The same time gives the same name, so
// that no run is created twice.
std::string RunName(const Schedule& schedule, Time due);

// Returns the name of the run that a value of the run-now annotation asks for, or nothing if the
// value cannot be part of a name.
std::optional<std::string> RunName(const Schedule& schedule, const std::string& request);

// Returns the run's resource. The name is also the run's ID and a Dump's folder, so that each run
// does its work anew.
Json BuildRun(const Schedule& schedule, const std::string& name);

// Returns the Schedule's retention limits. Throws kInvalidSpec.
PruneOptions RetentionOf(const Schedule& schedule);

// Returns the manifest of the helper Job in `status.retention`. It spares the folder of the active
// run, and those that the unfinished among `imports` read or wait for.
Json BuildPruneJob(const Schedule& schedule, const std::vector<Resource>& imports,
                   const JobDefaults& defaults);

}  // namespace headroom::controller
