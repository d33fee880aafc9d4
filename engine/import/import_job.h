#pragma once

#include <memory>

#include "engine/job/job.h"
#include "engine/storage/storage.h"

namespace headroom {

std::unique_ptr<Job> MakeImportJob(JobContext& context);

Summary SummarizeImport(const Tracker& tracker, const Input& input, bool already_done);

}  // namespace headroom
