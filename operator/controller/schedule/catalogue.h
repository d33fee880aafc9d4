#pragma once

// These functions keep a Schedule's list of backups. The helper Job's listing is the truth. What
// has ended since that Job began is added from its own status. Nothing here does I/O.

#include "operator/controller/schedule/decide.h"

namespace headroom::controller {

// Adds the dump of a run that has written one, unless it is listed.
void ListDump(const Resource& dump, ScheduleStatus& status);

// Marks the dump that was last proven, if it is listed.
void ListProof(ScheduleStatus& status);

// Takes over the backups that a Job has listed, if it has, and tells each Dump whether its folder
// is still there. The Job began at `start`, with the present template.
void AdoptListing(const ScheduleObservation& seen, const JobResult& result, Time start,
                  ScheduleDecision& decision);

}  // namespace headroom::controller
