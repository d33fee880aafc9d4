#pragma once

// These functions build what a Schedule creates: its runs, its restore tests, and the Job that
// removes old dumps. Nothing here does I/O.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/schedule/schedule.h"

namespace headroom::controller {

// Returns a name such as "nightly-20260131-0100", in UTC. The same time gives the same name, so
// that no run is created twice.
std::string RunName(const Schedule& schedule, Time due);

bool CanNameRun(const std::string& request);

// Returns the name of the run that a value of the run-now annotation asks for, or nothing if the
// value cannot be part of a name.
std::optional<std::string> RunName(const Schedule& schedule, const std::string& request);

// Returns the run's resource. The name is also the run's ID and a Dump's folder, so that each run
// does its work anew.
Json BuildRun(const Schedule& schedule, const std::string& name);

// Returns the Schedule's retention limits. Throws kInvalidSpec.
PruneOptions RetentionOf(const Schedule& schedule);

// Returns the RestoreTest of a dump. Its `pod` and `resources` default to the template's, since
// those can read the dump.
Json BuildRestoreTest(const Schedule& schedule, const DumpToTest& dump);

// Throws kInvalidSpec if the Schedule has a `restoreTest` that could not work.
void CheckRestoreTest(const Schedule& schedule);

// Returns the Schedule's folders that the `readers` of that kind need.
std::set<std::string> FoldersReadBy(JobKind kind, const Schedule& schedule,
                                    const std::vector<Resource>& readers);

// Returns the manifest of the helper Job in `status.retention`. It spares the folders of the active
// run, of the last proven dump and those still to be tested, and those that `readers` need. Of the
// debris it names what none of `runs` could resume, or all of it when the next run is waiting.
Json BuildPruneJob(const Schedule& schedule, const std::vector<Resource>& runs,
                   const std::vector<Resource>& readers, const JobDefaults& defaults);

}  // namespace headroom::controller
