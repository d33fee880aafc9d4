#pragma once

// Fits another server's definitions to one that has no geometry, no full-text search and few
// collations, as TiDB does. Pure.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/dialect/dialect.h"

namespace headroom::tidb {

// Both take the text of SHOW CREATE. Where the server does not know latin1, that becomes utf8mb4.
FittedDefinition FitTable(std::string_view create, const KnowsCollation& knows, bool keeps_checks);
FittedDefinition FitDatabase(std::string_view create, const KnowsCollation& knows);

}  // namespace headroom::tidb
