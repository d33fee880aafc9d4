#pragma once

#include <stop_token>

#include "engine/runtime/request.h"
#include "jobs/output/console.h"
#include "jobs/protocol/messages.h"

namespace headroom {

JobResult Success(std::string message);

JobResult ResultOf(const Error& error);

// Returns the result that the exception being handled stands for.
JobResult ResultOfFailure();

// Runs one attempt, for which the operator keeps the deadline and decides what follows.
// `watched_hosts` are as in Assignment. Never throws.
JobResult RunInPod(const JobRequest& request, const std::vector<std::string>& watched_hosts,
                   Console& console, const std::stop_token& stop);

// Runs attempts at a terminal, and applies the operator's retry policy itself. With no container
// states to read, it takes a restart of the server for an OOM kill. Never throws.
JobResult RunWithRetries(JobRequest request, int max_attempts, Console& console,
                         const std::stop_token& stop);

}  // namespace headroom
