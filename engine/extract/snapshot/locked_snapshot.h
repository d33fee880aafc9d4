#pragma once

#include "engine/extract/snapshot/snapshot.h"

namespace headroom {

// A session cannot ping in mid-result. At this rate it drains all that the sockets hold well within
// kLongestSilence, so no throttle may slow a long result to less.
inline constexpr Bytes kLeastReaderRate = 256 * kKiB;

// Implements OpenSnapshot() on a server with no history, where a snapshot is a set of transactions.
Snapshot OpenLockedSnapshot(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                            TableLocks& locks, const std::function<void()>& hold_again);

}  // namespace headroom
