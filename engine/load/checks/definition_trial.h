#pragma once

// These functions find out whether a server would take a table, and leave no trace.

#include <string>

#include "engine/base/options.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

// Returns why the server's replication or its settings rule the table out, or "".
std::string WhyNotReplicated(const Topology& topology, std::string_view create);

// Returns the server's error for the table `name`, or "". Any error that may pass is thrown. It
// prepares the statement, which finds unknown types, collations and engines. Before a dry run or a
// Replace it also creates a temporary table, which finds such faults as a key that is too long.
std::string WhyNotCreated(const ImportOptions& options, const Dialect& dialect,
                          Connection& connection, const TableName& name,
                          const FittedDefinition& definition);

}  // namespace headroom
