#pragma once

// These functions say how a failed run goes on once its user has fixed the cause and says so.
// Nothing here does I/O.

#include <string>

#include "operator/controller/objects/status.h"

namespace headroom::controller {

// Takes a failed run back to the wait for its next attempt.
void Resume(Status& status);

// Applies the retry policy to the attempts since the last resume. Kills of the server before it
// still count: the plan stays as small as they made it, and one more ends the run.
RetryDecision DecideRetrySinceResume(const Status& status, int max_attempts);

// Returns `hint`, which may be empty, followed by how to resume.
std::string HintToResume(const Cause& cause, const std::string& hint);

}  // namespace headroom::controller
