#pragma once

#include <stop_token>
#include <string>

#include "engine/base/units.h"

namespace headroom {

// Reads every file of the dump at `location` and compares it with the manifest. Returns a summary,
// or throws kDumpDamaged, naming the files that differ.
std::string VerifyDump(const std::string& location, Bytes job_memory, const std::stop_token& stop);

}  // namespace headroom
