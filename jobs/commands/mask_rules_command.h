#pragma once

#include "jobs/input/command_line.h"

namespace headroom {

// Prints a file of mask rules. If the invocation has rules, it prints only lines to add to those.
void PrintMaskRules(const Invocation& invocation);

}  // namespace headroom
