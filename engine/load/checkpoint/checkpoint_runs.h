#pragma once

// These functions let users list and remove the checkpoints on a server, by run.

#include <set>
#include <string>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"

namespace headroom {

struct RunSummary {
  std::string id;  // It is short, and the same in every listing.
  ImportRun run;
  std::set<std::string> databases;
  int64_t tables = 0;
  int64_t tables_done = 0;
  int64_t rows = 0;
  bool finished = true;
  std::string updated_at;  // When a table last changed its stage, in RFC 3339 and UTC.
};

// Returns the runs, oldest first, or none if the schema has no checkpoint tables.
std::vector<RunSummary> ListRuns(Connection& connection, const std::string& schema);

// Returns the run that last worked on any of these tables.
std::optional<RunSummary> LastRunInto(Connection& connection, const std::string& schema,
                                      const std::set<TableName>& tables);

// Removes all of these runs or none. Throws kInvalidSpec for an unknown ID, and without `force` for
// a run that is unfinished.
void RemoveRuns(Connection& connection, const std::string& schema,
                const std::vector<std::string>& ids, bool force);

}  // namespace headroom
