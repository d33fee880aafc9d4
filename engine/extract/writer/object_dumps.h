#pragma once

#include <vector>

#include "engine/dumpfile/manifest.h"
#include "engine/runtime/server_link.h"
#include "engine/sql/catalog/catalog.h"

namespace headroom {

// Writes a file for each object that the account may read, and notes what it may not read or see.
// Showing a trigger opens its table, so that is left to `holder`, if there is one.
std::vector<DumpedObject> DumpObjects(Attempt& attempt, ServerLink& link, PackedWriter& writer,
                                      const Catalog& catalog, Connection* holder);

// Dumps every user and role, with its grants.
std::vector<DumpedAccount> DumpAccounts(Attempt& attempt, ServerLink& link, PackedWriter& writer);

}  // namespace headroom
