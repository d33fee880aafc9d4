#pragma once

// These functions examine a dump's copy in scratch databases, besides comparing its rows.

#include <string>
#include <vector>

#include "engine/load/loader/dump_loader.h"
#include "engine/load/plan/definitions/renamer.h"

namespace headroom {

// Throws kDefinitionsDiffer unless each selected table and object is as the dump defines it. What
// the import has reported as omitted is passed over.
void CompareDefinitions(Attempt& attempt, ServerLink& link, DumpLoader& loader,
                        const Renamer& renamer);

struct Check {
  std::string written;  // The user's query.
  std::string sql;      // It returns 1 if that query, on the copy, returns one true value.
};

// Names without a database are in `database`, of the dump. Throws kInvalidSpec for what is no
// query, or reads outside the copy.
Check CheckOnCopy(const std::string& query, const Renamer& renamer, const std::string& database);

// Runs them all with `database` as the default one. Throws kCheckFailed.
void RunChecks(ServerLink& link, Session& session, const std::vector<Check>& checks,
               const std::string& database);

}  // namespace headroom
