#pragma once

#include <memory>

#include "engine/run/job.h"

namespace headroom {

// Dumps the share that the prepare step has left for the request's shard.
std::unique_ptr<Job> MakeDumpShardJob(Attempt& attempt, ServerLink& link);

}  // namespace headroom
