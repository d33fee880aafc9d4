#pragma once

#include <memory>

#include "engine/run/job.h"
#include "engine/storage/storage.h"

namespace headroom {

// Throws kInvalidSpec if the request is a step of an import that cannot be spread.
void RequireSpreadable(const JobRequest& request, const Input& input);

// Loads the request's share of the files into the tables that the prepare step has set up. The
// checkpoints keep it from repeating a row, whatever else runs.
std::unique_ptr<Job> MakeImportShardJob(Attempt& attempt, ServerLink& link);

}  // namespace headroom
