#pragma once

#include <string>

#include "jobs/output/console.h"

namespace headroom {

// These implement `headroom list` and `headroom inspect`. Both print to standard output, and throw
// Error.
void ListDumps(const std::string& location, LogFormat format);
void InspectDump(const std::string& location, LogFormat format);

}  // namespace headroom
