#pragma once

#include <memory>

#include "engine/run/job.h"
#include "engine/storage/storage.h"

namespace headroom {

std::unique_ptr<Job> MakeImportJob(Attempt& attempt, ServerLink& link);

Summary SummarizeImport(const Attempt& attempt, const Input& input, bool already_done,
                        bool has_rows);

// Adds a sentence that has no full stop to the summary's message, unless it is empty.
void AddSentence(Summary& summary, const std::string& sentence);

}  // namespace headroom
