#pragma once

#include "engine/dump/chunk.h"
#include "engine/job/session.h"

namespace headroom {

// What a table's chunks so far have taught.
struct CutHints {
  Bytes average_row_bytes = 0;
  Bytes slice_bytes = 0;  // The plan's buffer, or less after a session passed its quota.
};

// Finds the first chunks of `span`. Only a table whose types allow a row wider than the plan's
// buffer is measured. A span with no key to cut it by is one chunk.
Cut CutSpan(JobContext& context, Session& session, const Table& table, const Span& span,
            const CutHints& hints);

// The whole of a table that statistics call small, which saves the statements of a cut. Empty for
// any other.
std::optional<Chunk> GuessWhole(const JobContext& context, const Table& table,
                                const CutHints& hints);

}  // namespace headroom
