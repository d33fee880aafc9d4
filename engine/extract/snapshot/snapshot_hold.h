#pragma once

// A dump's timestamp outlives an attempt only while the server keeps the rows of that time.

#include <optional>
#include <string>
#include <vector>

#include "engine/runtime/server_link.h"

namespace headroom {

// What decides how old a snapshot will be when its dump ends.
struct DumpOutlook {
  Bytes bytes = 0;
  int sessions = 1;
  std::optional<Bytes> bytes_per_second;  // The user's ceiling.
};

// Returns a note that names the fix if the snapshot may be collected before a retry or before the
// dump's end, and otherwise "".
std::string SnapshotRisk(const SnapshotLife& life, const DumpOutlook& dump);

// Notes that risk. With JobRequest::holds_snapshot it also leaves a session at `timestamp` in the
// RetryState, which comes back by itself after a lost connection. Needs the sized
// plan, and does nothing for an empty timestamp.
void KeepSnapshot(Attempt& attempt, ServerLink& link, const std::string& timestamp,
                  const std::vector<Table>& tables);

}  // namespace headroom
