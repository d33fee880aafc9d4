#pragma once

#include <stop_token>

#include "jobs/input/command_line.h"

namespace headroom {

// Implements `headroom prune`. It prints a line for each folder to standard output. These throw
// Error.
JobResult PruneFromFlags(const Invocation& invocation, LogFormat format,
                         const std::stop_token& stop);

// Runs the steps kResolve and kPrune.
JobResult RunStep(const Assignment& assignment, LogFormat format, const std::stop_token& stop);

}  // namespace headroom
