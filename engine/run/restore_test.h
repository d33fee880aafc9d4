#pragma once

#include "engine/run/job.h"

namespace headroom {

// Restores a dump into scratch databases, compares rows and definitions, runs the request's checks,
// and drops the databases, whatever the outcome. It records in the dump's folder how the dump
// fared.
Summary RunRestoreTest(const JobRequest& request, RetryState& retry_state, Tracker& tracker,
                       const std::stop_token& stop);

// Drops what a killed attempt at the request has left, and returns a sentence.
std::string CleanUpRestoreTest(const JobRequest& request);

}  // namespace headroom
