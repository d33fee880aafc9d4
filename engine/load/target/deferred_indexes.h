#pragma once

// Indexes that an import drops from a large table which it has just created, and builds again by
// sorting once the rows are in. The foreign keys that they serve go and come with them. Meanwhile
// the target lists them under the table's name, so that any later import into that table builds
// them.

#include <set>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/loader/loaders.h"

namespace headroom {

// Returns the tables that lack such indexes.
std::set<TableName> ListDeferred(Connection& connection, const ImportRun& run);

// Drops and lists the empty table's deferrable keys, where that is safe and saves time.
// `referenced` is as in DeferralRules.
void DeferIndexes(Attempt& attempt, ServerLink& link, Loader& loader, TableRecord& table,
                  const TableCheckpoint& checkpoint, std::set<std::string> referenced);

// Gives the table what is listed for it.
void BuildDeferred(Attempt& attempt, ServerLink& link, Loader& loader, const ImportRun& run,
                   TableRecord& table);
// Does the same for several tables side by side. Only the job's own thread calls it.
void BuildDeferred(Attempt& attempt, ServerLink& link, Loaders& loaders, const ImportRun& run,
                   const std::vector<TableRecord*>& tables);

// Removes the list of a table that is created anew.
void ForgetDeferred(Connection& connection, const ImportRun& run, const TableName& table);

// Notes those of the tables that an import leaves without indexes.
template <typename Tables>
void NoteMissingIndexes(Tracker& tracker, const ImportRun& run, const Tables& tables) {
  std::vector<std::string> names;
  for (const TableRecord& table : tables) {
    if (table.lacks_indexes) names.push_back(table.destination.Display());
  }
  if (names.empty()) return;
  tracker.Note(fmt::format(
      "These tables lack the indexes and foreign keys that {} lists, until an import into them "
      "has loaded its rows: {}.",
      run.IndexesTable().Display(), ListSome(names)));
}

}  // namespace headroom
