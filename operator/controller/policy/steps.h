#pragma once

// These functions say how a spread attempt goes from its prepare step through its shards to its
// finish step. Nothing here does I/O.

#include <optional>
#include <string>

#include "operator/controller/objects/resource.h"
#include "operator/controller/policy/diagnosis.h"

namespace headroom::controller {

// Sets `attempt` to that step, and names the step's Job. `number` is the attempt's number.
void BeginStep(const Resource& resource, size_t number, SpreadStep step, AttemptStatus& attempt);

// Returns the step that follows an `ending` of the present one, unless the attempt is over.
std::optional<SpreadStep> StepAfter(JobKind kind, const AttemptStatus& attempt,
                                    const Ending& ending);

// Returns the progress to show for a later step's `report`. That step's pods count from zero, so
// the counts are kept from falling below `shown` until it is done.
Progress ContinueProgress(const Progress& shown, Progress report);

// Returns text such as "2 threads", "4 pods of 2 threads" or "1 pod, to finish".
std::string DescribeWorkers(const AttemptStatus& attempt);

}  // namespace headroom::controller
