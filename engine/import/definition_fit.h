#pragma once

// Fits another server's definitions to one that has no geometry, no full-text search and few
// collations, as TiDB does. Pure.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// Whether the server takes that character set with that collation, or with its own if none is
// given.
using KnowsCollation =
    std::function<bool(const std::string& charset, const std::string& collation)>;

struct FittedDefinition {
  std::string create;
  std::vector<std::string> dropped_columns;
  std::vector<std::string> losses;   // What is left out, such as "the spatial column location".
  std::vector<std::string> changes;  // What is kept in another form, with the same values.
  // The columns and indexes alone, in parentheses: enough to try them in a temporary table.
  std::string trial;
};

// Both take the text of SHOW CREATE. Where the server does not know latin1, that becomes utf8mb4.
FittedDefinition FitTable(std::string_view create, const KnowsCollation& knows, bool keeps_checks);
FittedDefinition FitDatabase(std::string_view create, const KnowsCollation& knows);

}  // namespace headroom
