#pragma once

#include "jobs/input/command_line.h"

namespace headroom {

// Carries out the invocation, prints its result, and returns the exit status.
int RunCommand(const Invocation& invocation);

}  // namespace headroom
