#pragma once

// The rows that an import of a CSV file has set aside. They are in a table beside its checkpoint,
// so that each commits with the position that passes it.

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/source/csv/bad_rows.h"

namespace headroom {

// Returns false too if the account may not read it.
bool HasRejectsTable(Connection& connection, const ImportRun& run);
void CreateRejectsTable(Connection& connection, const Dialect& dialect, const ImportRun& run);

void AddReject(Connection& connection, const TableCheckpoint& table, const csv::BadRow& row);
int64_t CountRejects(Connection& connection, const TableCheckpoint& table);
void RemoveRejects(Connection& connection, const TableCheckpoint& table);

// Returns the query with which a user reads them.
std::string RejectsQuery(const TableCheckpoint& table);

}  // namespace headroom
