#pragma once

#include <memory>

#include "engine/run/job.h"

namespace headroom {

// Compares a dump's rows with the tables that an import of the same request would fill.
std::unique_ptr<Job> MakeVerifyJob(Attempt& attempt, ServerLink& link);

}  // namespace headroom
