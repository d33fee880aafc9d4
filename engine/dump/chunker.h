#pragma once

#include "engine/dump/range_cutter.h"
#include "engine/job/session.h"

namespace headroom {

// Finds the next chunks after `after`, expecting rows of about `average_row_bytes`. Only a table
// whose types allow a row wider than the plan's buffer is measured. A table with no usable key is
// one chunk.
Cut CutTable(JobContext& context, Session& session, const Table& table, const Key& after,
             Bytes average_row_bytes);

}  // namespace headroom
