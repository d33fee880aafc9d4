#pragma once

// These functions estimate what the server takes for a batch besides its bytes, judging by the
// values in it. They do no I/O.

#include "engine/load/plan/load_target.h"
#include "engine/rows/row_batch.h"

namespace headroom {

// A session's own cost covers any document that is shorter.
inline constexpr size_t kLeastCostlyJson = 32 * kKiB;

// Returns the cost of parsing the costliest whole row's JSON. The server holds one row's at a time.
Bytes ParsingCost(const RowBatch& batch, const LoadTarget& target);

// Returns the same for a row of `row_bytes`, of which the batch holds only the start.
Bytes ParsingCostOfOpenRow(const RowBatch& batch, const LoadTarget& target, Bytes row_bytes);

}  // namespace headroom
