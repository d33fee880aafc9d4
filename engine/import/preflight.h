#pragma once

#include "engine/import/import_worker.h"
#include "engine/import/renamer.h"

namespace headroom {

// What the server cannot hold of one table.
struct Shortfall {
  bool whole_table = false;
  std::vector<std::string> items;  // Each a phrase that names the table.
};

// Throws whatever else can be known to stop this table's import. It runs for every table before any
// is changed, so that no rows are destroyed for a dump that cannot replace them.
Shortfall Preflight(JobContext& context, ImportWorker& worker, const Renamer& renamer,
                    TableImport& table);

// Its parts. The first two throw kRowRejected if the table that is there could change the rows.
void CheckTriggers(JobContext& context, Connection& connection, const TableName& name);
void CheckExistingTable(Connection& connection, const std::string& create, const TableName& name);
// Empty if the server would create it.
std::string WhyNotCreated(JobContext& context, Connection& connection, const TableName& name,
                          const FittedDefinition& definition);

// Throws kUnsupportedSchema with all of `items`, unless the request says to go on without them.
void AcceptLosses(JobContext& context, std::vector<std::string> items);

}  // namespace headroom
