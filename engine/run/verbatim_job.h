#pragma once

#include <memory>
#include <string>

#include "engine/run/job.h"
#include "engine/source/sqlfile/script.h"
#include "engine/storage/storage.h"

namespace headroom {

// Returns the import that runs an SQL file as written. `why` says why the file is no dump.
std::unique_ptr<Job> MakeVerbatimJob(Attempt& attempt, ServerLink& link, Input input,
                                     Script::Options reading, std::string why);

}  // namespace headroom
