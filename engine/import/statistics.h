#pragma once

// An import's dealings with ANALYZE. Only the job's own thread calls them, with no pool running.

#include <functional>
#include <vector>

#include "engine/analyze/analyzer.h"
#include "engine/import/checkpoint.h"
#include "engine/job/session.h"

namespace headroom {

// Before the tables' rows come. Throws kAnalyzeFailed where statistics are required.
void BoundAutoAnalyze(JobContext& context, const std::vector<AnalyzeTarget>& targets);

// After they have come, as the request says, which may be not at all. It tells `advance` how far
// tables have got. `session` is as for AnalyzeTables(). Throws as above.
void AnalyzeImported(
    JobContext& context, std::unique_ptr<Session> session,
    const std::vector<const TableCheckpoint*>& tables,
    const std::function<void(const std::vector<const TableCheckpoint*>&, TableStage)>& advance);

// A larger table is left to the analyzer, which bounds what a server's settings may make it sample.
inline constexpr Bytes kSmallToAnalyze = 64 * kMiB;

// For a table of few rows. False if it is left to AnalyzeImported(), which explains a failure.
bool TryAnalyzeSmall(JobContext& context, Session& session, const TableName& table);

}  // namespace headroom
