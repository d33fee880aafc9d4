#pragma once

// These checks refuse an option that would do nothing, since that is probably a mistake. Each
// throws kInvalidSpec.

#include <string>

#include "engine/base/option_table.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// Checks the options against each other.
void CheckImportOptions(const ImportOptions& options);

// Checks them against the kind of input.
void RequireApplicable(const ImportOptions& options, InputKinds input);

// Checks sourceTimeZone against the zone that the input itself names, if any, and the server's.
void CheckSourceTimeZone(const ImportOptions& options, Connection& connection,
                         const std::string& stated);

}  // namespace headroom
