#pragma once

// How a spread attempt goes from its prepare step through its shards to its finish step. No I/O.

#include <optional>
#include <string>

#include "operator/controller/objects/resource.h"
#include "operator/controller/policy/diagnosis.h"

namespace headroom::controller {

// Names the Job of that step of the attempt with that number.
void BeginStep(const Resource& resource, size_t number, SpreadStep step, AttemptStatus& attempt);

// The step that follows an `ending` of the present one, unless the attempt is over.
std::optional<SpreadStep> StepAfter(JobKind kind, const AttemptStatus& attempt,
                                    const Ending& ending);

// What to show of a later step's `report`, whose pods each start counting from nothing.
Progress CarryOn(const Progress& shown, Progress report);

// "2 threads", "4 pods of 2 threads" or "1 pod, to finish"
std::string DescribeCrew(const AttemptStatus& attempt);

}  // namespace headroom::controller
