#pragma once

#include "jobs/input/command_line.h"

namespace headroom {

// Prints a line for each table that a transaction of the archive has changed.
void PrintChanges(const Invocation& invocation, LogFormat format);

}  // namespace headroom
