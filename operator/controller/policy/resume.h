#pragma once

// How a failed run goes on once its user has fixed the cause and says so. No I/O.

#include <string>

#include "operator/controller/objects/status.h"

namespace headroom::controller {

// Takes a failed run back to the wait for its next attempt.
void Resume(Status& status);

// The retry policy over the attempts since the last resume. Kills of the server before it still
// count: the plan stays as small as they made it, and one more ends the run.
RetryDecision DecideRetrySinceResume(const Status& status, int max_attempts);

// `hint`, which may be empty, and then how to resume.
std::string HintToResume(const std::string& hint);

}  // namespace headroom::controller
