#pragma once

#include "jobs/input/command_line.h"

namespace headroom {

// Prints a table, or a JSON line for each run.
void ListCheckpoints(const Invocation& invocation, LogFormat format);

// Removes the checkpoints that the invocation names, and returns a summary.
std::string RemoveCheckpoints(const Invocation& invocation);

}  // namespace headroom
