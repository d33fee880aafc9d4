#pragma once

// Indexes that an import drops from a large table which it has just created, and builds again by
// sorting once the rows are in. Meanwhile the target lists them under the table's name, so that
// any later import of a folder into that table builds them.

#include <deque>
#include <set>

#include "engine/load/loader/dump_loader.h"

namespace headroom {

// Returns the tables that lack such indexes.
std::set<TableName> ListDeferred(Connection& connection, const ImportRun& run);

// Drops and lists the table's deferrable indexes, where that is safe and saves time. Every table of
// the import that has a foreign key must exist.
void DeferIndexes(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table);

void BuildDeferred(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table);

// Removes the list of a table that is created anew.
void ForgetDeferred(Connection& connection, const ImportRun& run, const TableName& table);

// These two note the indexes that an import leaves missing.
void NoteMissingIndexes(Tracker& tracker, const ImportRun& run,
                        const std::vector<std::string>& tables);
void NoteMissingIndexes(Tracker& tracker, const std::deque<TableImport>& tables);

}  // namespace headroom
