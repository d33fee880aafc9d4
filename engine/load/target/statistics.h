#pragma once

// These functions run ANALYZE for an import. Only the job's own thread calls them, with no pool
// running.

#include <vector>

#include "engine/analyze/analyzer.h"
#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/plan/table_record.h"
#include "engine/runtime/session.h"

namespace headroom {

// Bounds the ANALYZE that the server runs by itself. Call it before the tables' rows are loaded.
// Throws kAnalyzeFailed where statistics are required.
void BoundAutoAnalyze(Attempt& attempt, ServerLink& link,
                      const std::vector<AnalyzeTarget>& targets);

// Pairs a table whose rows are in with its checkpoint, which is null if the input is a pipe.
struct LoadedTable {
  const TableRecord* record;
  const TableCheckpoint* checkpoint;
};

// Records as done those of `tables` that have been analyzed already, and returns the others.
std::vector<LoadedTable> RecordAnalyzed(Attempt& attempt, ServerLink& link,
                                        const std::vector<LoadedTable>& tables);

// Analyzes the tables as the request says, which may be not at all, and moves their checkpoints
// on. `session` is as for AnalyzeTables(). Throws kAnalyzeFailed where statistics are required.
void AnalyzeImported(Attempt& attempt, ServerLink& link, std::unique_ptr<Session> session,
                     const std::vector<LoadedTable>& loaded);

// A larger table is left to the analyzer, which bounds what a server's settings may make it sample.
inline constexpr Bytes kSmallToAnalyze = 64 * kMiB;

// Analyzes a table of few rows while the session has it open. If that fails, the table is left to
// AnalyzeImported(), which explains why.
void TryAnalyzeSmall(Attempt& attempt, ServerLink& link, Session& session, TableRecord& table);

}  // namespace headroom
