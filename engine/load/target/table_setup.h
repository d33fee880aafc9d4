#pragma once

// The steps that change a table other than by adding rows. Each may be run again. Those that
// destroy or create hold the table's lock, and decide again under it.

#include "engine/governor/rendezvous.h"
#include "engine/load/loader/dump_loader.h"
#include "engine/load/plan/definitions/renamer.h"

namespace headroom {

// A table that is gone counts as empty, since a killed attempt's DROP may end at any moment.
bool IsEmpty(Connection& connection, const TableRecord& table);

// Drops the table if it is to be replaced. Call it for all tables before any is created, since an
// old table's foreign keys may not suit a new one.
void DropIfReplaced(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table);

bool MayOutgrowAnalyze(const ServerLink& link, const TableImport& table);

// Leaves the table in place and its checkpoint at kLoading or later. A small table that it creates
// also gets its rows, since opening it again would cost the server more than they do. The workers
// meet at `creations` if the server merges those.
void SetUpTable(Attempt& attempt, ServerLink& link, DumpLoader& loader, const Renamer& renamer,
                Rendezvous& creations, TableImport& table);

// Empties a table that cannot roll back, and loads all its files.
void LoadWholeTable(Attempt& attempt, ServerLink& link, DumpLoader& loader, TableImport& table);

// Calls CloseTable() if this attempt has created the table.
void CloseIfNew(const ServerLink& link, Loader& loader, const TableImport& table);

}  // namespace headroom
