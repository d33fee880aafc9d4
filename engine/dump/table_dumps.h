#pragma once

#include <vector>

#include "engine/dump/journal.h"
#include "engine/dump/snapshot.h"

namespace headroom {

// These three hold an entry for each table, in one order.
struct TableWork {
  const std::vector<Table>& tables;
  std::vector<DumpedTable>& dumped;  // Gets the files.
  std::vector<TableProgress> progress;
};

// Writes what is left of every table's definition and rows, largest first, with one worker for each
// of the snapshot's sessions.
//
// A session that is lost is not reopened, since its snapshot may not be: its unit moves to another.
void DumpTables(JobContext& context, Storage& storage, Journal& journal, Snapshot snapshot,
                TableWork work);

}  // namespace headroom
