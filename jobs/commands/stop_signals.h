#pragma once

#include <stop_token>

namespace headroom {

// Returns a token that SIGINT, SIGTERM and SIGHUP stop. A second signal ends the process at once.
// Call it before any thread starts.
std::stop_token StopOnSignals();

}  // namespace headroom
