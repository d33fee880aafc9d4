#pragma once

#include <memory>

#include "engine/run/job.h"

namespace headroom {

std::unique_ptr<Job> MakeDumpJob(Attempt& attempt, ServerLink& link);

}  // namespace headroom
