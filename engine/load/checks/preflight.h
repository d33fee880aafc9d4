#pragma once

// These checks are about one table at a time. They change nothing.

#include "engine/load/loader/dump_loader.h"
#include "engine/load/plan/definitions/table_statement.h"

namespace headroom {

// What stands between an input and its whole import.
struct Obstacles {
  std::vector<Omission> unsupported;  // The server cannot hold these.
  std::vector<Omission> outside;      // These reach outside a renamed copy.

  void Add(const Obstacles& more);
};

// Throws whatever else can be known to stop this table's import, and fills in its constraints. It
// runs for every table before any is changed, so that no rows are destroyed for a dump that cannot
// replace them. It skips a table that the server cannot hold at all.
Obstacles Preflight(Attempt& attempt, ServerLink& link, DumpLoader& loader, const Renamer& renamer,
                    TableImport& table);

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

// Checks a table that is there and takes rows. Throws kRowRejected if a trigger could change the
// rows unasked, and kUnsupportedSchema if the server would not replicate them. `expects_triggers`
// says that the rows are written to meet the triggers.
void CheckKeptTable(Attempt& attempt, ServerLink& link, Connection& connection,
                    const TableRecord& table, bool expects_triggers);

// Throws kUnsupportedSchema with the obstacles, unless the request says to go on and
// something is left to import.
void Accept(Attempt& attempt, const Obstacles& obstacles, bool leaves_nothing);

// Returns the cost of a CREATE TABLE. The server holds the definition as a statement, as the
// dictionary's objects, and as the open table.
inline Cost CreateCost(const Planner& planner, const TableShape& shape) {
  return {planner.NarrowCost().bytes + 3 * OpenCost(shape)};
}

}  // namespace headroom
