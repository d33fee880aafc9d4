#pragma once

#include "engine/load/loader/dump_loader.h"
#include "engine/source/csv/bad_rows.h"

namespace headroom {

// Loads the rest of a CSV file into a temporary table like its own, and adds to `bad_rows` what the
// server refuses there, and what has the key of a row that is to stay. Wide rows are not tried.
// Returns false if the account can make no such table.
bool TryCsv(Attempt& attempt, ServerLink& link, DumpLoader& loader, const TableImport& table,
            csv::BadRows& bad_rows);

}  // namespace headroom
