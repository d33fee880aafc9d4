#pragma once

#include <memory>

#include "engine/job/job.h"
#include "engine/storage/storage.h"

namespace headroom {

// The import of one SQL file, or of a pipe. docs/sql-files.md says what its statements mean.
std::unique_ptr<Job> MakeScriptJob(JobContext& context, Input input);

}  // namespace headroom
