#pragma once

#include <vector>

#include "engine/extract/snapshot/snapshot.h"
#include "engine/extract/writer/journal.h"

namespace headroom {

// The three members hold an entry for each table, in one order.
struct TableWork {
  const std::vector<Table>& tables;
  std::vector<DumpedTable>& dumped;  // The dump adds its files here.
  std::vector<TableProgress> progress;
};

// Returns the smallest batch for the shards of a dump of these tables.
Bytes LeastSpreadBatch(const std::vector<Table>& tables);
// Returns the number of columns of these tables and their files, as Limits::columns counts them.
int64_t CountEntries(const std::vector<Table>& tables, Bytes batch_bytes);
// Sizes the plan for holding these tables, and the list of their files.
void SizeForTables(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables);

// Writes a table's schema file into `dumped` and the journal, and returns whether rows follow.
bool WriteDefinition(Attempt& attempt, ServerLink& link, Connection& connection, PackedWriter& file,
                     Journal& journal, const Table& table, DumpedTable& dumped);

// Writes what is left of every table's definition and rows, with one worker for each of the
// snapshot's sessions, and releases the snapshot's locks.
//
// A session that is lost is not reopened, since its snapshot may not be: its unit moves to another.
//
// `other_work` is earlier work on other spans, which progress is to include. Returns false if this
// is a shard that has left something to the finish step.
bool DumpTables(Attempt& attempt, ServerLink& link, Storage& storage, Journal& journal,
                Snapshot snapshot, TableWork work, const Tracker::Advance& other_work = {});

}  // namespace headroom
