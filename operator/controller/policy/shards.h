#pragma once

// These functions combine what the pods of an Indexed Job report. Nothing here does I/O.

#include <optional>
#include <vector>

#include "operator/controller/policy/diagnosis.h"

namespace headroom::controller {

// Sets `shards`, with one pod for each index that has any. Sets `pod` to one that has yet to start,
// or to null if some pod has yet to be created, so that FindBlocker() tells why.
void PickShards(const std::vector<Json>& pods, int count, JobObjects& objects);

// Returns the sum of the shards' reports, or nothing if the log of a running pod was not read. A
// pod that is gone is missing from the sum.
std::optional<ProgressReport> SumReports(const JobObjects& objects, int count);

// Does what FindEnding() does, for a Job of any step. For shards, it returns the failure that
// caused the others, with the notes and tables of all.
std::optional<Ending> FindStepEnding(const JobObjects& objects, const AttemptStatus& attempt);

// Adds what another pod of the same attempt has reported. However many there are, the lists stay
// small, and tables that need attention stay first.
void MergeNotesAndTables(const JobResult& result, std::vector<std::string>& notes,
                         std::vector<TableResult>& tables);

}  // namespace headroom::controller
