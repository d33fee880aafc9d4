#pragma once

#include <string>
#include <vector>

#include "engine/extract/snapshot/snapshot.h"

namespace headroom {

// Kills a dump's sessions after a failure. A server notices that a client has gone only when it
// next sends to it. So a scan that finds few rows runs on, and keeps its table's lock, unless it is
// killed.
class StrayStatements {
 public:
  void Remember(const Snapshot& snapshot);

  // Kills the remembered sessions that are still there. It gives up within seconds, and never
  // throws.
  void Kill(const Server& server) const;

 private:
  // Each session's ID and client port. After a restart, or on another replica, the ID alone is
  // someone else's.
  std::vector<std::string> sessions_;
};

}  // namespace headroom
