#pragma once

#include <memory>

#include "engine/job/job.h"

namespace headroom {

std::unique_ptr<Job> MakeImportJob(JobContext& context);

}  // namespace headroom
