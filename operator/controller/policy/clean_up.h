#pragma once

// These functions see to the scratch databases that a RestoreTest's attempts may have left. Nothing
// here does I/O.

#include <optional>
#include <string_view>

#include "operator/controller/policy/prerequisites.h"

namespace headroom::controller {

inline constexpr std::string_view kCleanUpFinalizer = "headroom.dev/clean-up";

// Returns whether the resource must outlast its deletion, to stop its job or to clean up after it.
bool NeedsFinalizer(const Resource& resource);

// Holds while a clean-up is under way, which would drop the databases of a new attempt.
std::optional<Hold> AwaitCleanUp(const Status& status);

// Adds the clean-up to what has been decided about a RestoreTest. It runs once no further attempt
// is about to, and is repeated until it succeeds or its time is up.
void CleanUp(const Observation& seen, Decision& decision);

}  // namespace headroom::controller
