#pragma once

// A stored program takes its database's collation when it is created, and keeps it. So it can get
// an earlier one back only while the database has that one again.

#include <functional>
#include <string>

#include "engine/load/plan/import_run.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

// Runs `create` while the database has that collation. Meanwhile a checkpoint has its own.
void WithDatabaseCollation(Connection& connection, const Dialect& dialect, const ImportRun& run,
                           const std::string& database, const std::string& collation,
                           const std::function<void()>& create);

// Gives the database its own collation back, if an attempt was killed in the function above.
void RestoreDatabaseCollation(Connection& connection, const Dialect& dialect, const ImportRun& run,
                              const std::string& database);

}  // namespace headroom
