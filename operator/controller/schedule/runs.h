#pragma once

// These functions judge what a Schedule has created, whether runs or restore tests. Nothing here
// does I/O.

#include <optional>
#include <string>
#include <vector>

#include "operator/controller/schedule/decide.h"

namespace headroom::controller {

// Returns the run of that name, or null.
const Resource* FindRun(const std::vector<Resource>& runs, const std::string& name);

// Returns the finished runs whose results are news, oldest first: the active one, and any that was
// resumed and has ended after `last`.
std::vector<const Resource*> NewlyFinished(const std::vector<Resource>& runs,
                                           const std::optional<ActiveRun>& active,
                                           const std::optional<FinishedRun>& last, Time now);

FinishedRun ResultOfRun(const Resource& run, Time now);

// Returns a failed run that has been resumed, and so holds later ones back again.
std::optional<ActiveRun> FindResumed(const std::vector<Resource>& runs);

// Returns whether the run waits for something other than its turn, and has done nothing, or nothing
// for a good while.
bool CannotStart(const Resource& run, Time now);

// Has the finished runs beyond the Schedule's `history` deleted.
void TrimHistory(const Schedule& schedule, const std::vector<Resource>& runs,
                 ScheduleDecision& decision);

}  // namespace headroom::controller
