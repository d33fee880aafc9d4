#pragma once

// The checkpoints on a server, by run, for people to look at and to remove.

#include <set>
#include <string>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"

namespace headroom {

struct RunSummary {
  std::string id;  // Short, and the same on every listing.
  ImportRun run;
  std::set<std::string> databases;
  int64_t tables = 0;
  int64_t tables_done = 0;
  int64_t rows = 0;
  bool finished = true;
  std::string updated_at;  // RFC 3339, UTC. When a table last changed its stage.
};

// Oldest first. Empty if the schema has no checkpoint tables.
std::vector<RunSummary> ListRuns(Connection& connection, const std::string& schema);

// The run that last worked on any of these tables.
std::optional<RunSummary> LastRunInto(Connection& connection, const std::string& schema,
                                      const std::set<TableName>& tables);

// Removes all of them or none. Throws kInvalidSpec for an unknown ID, and without `force` for a run
// that is unfinished.
void RemoveRuns(Connection& connection, const std::string& schema,
                const std::vector<std::string>& ids, bool force);

}  // namespace headroom
