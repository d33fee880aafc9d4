#pragma once

#include "engine/load/loader/dump_loader.h"
#include "engine/load/plan/renamer.h"

namespace headroom {

// Throws whatever else can be known to stop this table's import. It runs for every table before any
// is changed, so that no rows are destroyed for a dump that cannot replace them. Returns what the
// server cannot hold, and skips a table that it cannot hold at all.
std::vector<Omission> Preflight(Attempt& attempt, ServerLink& link, DumpLoader& loader,
                                const Renamer& renamer, TableImport& table);

// Says what stands in the way of one CREATE TABLE.
struct DefinitionCheck {
  std::optional<Omission> whole;  // The server cannot create the table.
  std::vector<Omission> parts;    // It can, but without these.
};

enum class DefinitionUse {
  kCreate,
  kCreateUntried,  // It is written for other settings than the connection has.
  kCompare,        // The table that is there stays, and takes the rows.
};

// Checks the definition of the table `source`, which is to become `name`, for every kind of input.
// Throws kRowRejected if the table that stays could change the rows.
DefinitionCheck CheckDefinition(Attempt& attempt, ServerLink& link, Connection& connection,
                                const FittedDefinition& definition, const TableName& source,
                                const TableName& name, DefinitionUse use);

// Throws kRowRejected if a trigger of the table could change the rows unnoticed.
void CheckTriggers(Attempt& attempt, Connection& connection, const TableName& name);

// Throws kUnsupportedSchema with all of `losses`, unless the request says to go on without them.
void AcceptLosses(Attempt& attempt, const std::vector<Omission>& losses);

// Returns the cost of a CREATE TABLE. The server holds the definition as a statement, as the
// dictionary's objects, and as the open table.
inline Cost CreateCost(const Planner& planner, const TableShape& shape) {
  return {planner.NarrowCost().bytes + 3 * OpenCost(shape)};
}

}  // namespace headroom
