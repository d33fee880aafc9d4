#pragma once

// Fits another server's definitions to a server like TiDB, which has no geometry, no full-text
// search and few collations. This code does no I/O.

#include <functional>
#include <string>
#include <string_view>

#include "engine/sql/dialect/dialect.h"

namespace headroom::tidb {

// These two functions take the text of SHOW CREATE. Where the server does not know latin1, that
// becomes utf8mb4.
FittedDefinition FitTable(std::string_view create, const KnowsCollation& knows, bool keeps_checks);
FittedDefinition FitDatabase(std::string_view create, const KnowsCollation& knows);

}  // namespace headroom::tidb
