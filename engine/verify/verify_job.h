#pragma once

#include <memory>

#include "engine/job/job.h"

namespace headroom {

// Compares a dump's rows with the tables that an import of the same request would fill.
std::unique_ptr<Job> MakeVerifyJob(JobContext& context);

}  // namespace headroom
