#pragma once

// These functions decide when a Schedule's helper Job runs, which removes old dumps and the debris
// of failed runs, and lists what is left. Nothing here does I/O.

#include <string>
#include <vector>

#include "operator/controller/schedule/decide.h"

namespace headroom::controller {

// Brings `debris` up to date with a run that has ended.
void NoteDebris(const ScheduleObservation& seen, const FinishedRun& run,
                std::vector<std::string>& debris);

// If there may be debris, has the run that has just become active wait for a Job that removes it.
// Until now a failed run could be resumed where it stopped.
void MakeRoom(const ScheduleObservation& seen, ScheduleStatus& status);

// Follows the helper Job, and starts the next one when it is due.
void DecidePruning(const ScheduleObservation& seen, ScheduleDecision& decision);

}  // namespace headroom::controller
