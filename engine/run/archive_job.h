#pragma once

#include <stop_token>

#include "engine/run/job.h"

namespace headroom {

// Copies the server's binary log into the request's folder. One that follows outlasts any fault
// that may pass, and ends only by throwing.
Summary RunArchive(const JobRequest& request, Tracker& tracker, const std::stop_token& stop);

}  // namespace headroom
