#pragma once

#include <memory>

#include "engine/job/job.h"

namespace headroom {

std::unique_ptr<Job> MakeAnalyzeJob(JobContext& context);

}  // namespace headroom
