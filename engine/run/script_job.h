#pragma once

#include <memory>
#include <set>
#include <string>

#include "engine/run/job.h"
#include "engine/storage/storage.h"

namespace headroom {

// Returns the import of one SQL file, or of a pipe. docs/reference/sql-files.md says what its
// statements mean.
std::unique_ptr<Job> MakeScriptJob(Attempt& attempt, ServerLink& link, Input input);

// Reports the kinds of an SQL file's statements that were passed over.
void NoteLeftOut(Tracker& tracker, const std::set<std::string>& phrases);

}  // namespace headroom
