#pragma once

#include <vector>

#include "engine/format/manifest.h"
#include "engine/job/context.h"
#include "engine/sql/catalog.h"

namespace headroom {

// Writes a file for each object that the account may read, and notes what it may not read or see.
// Showing a trigger opens its table, so that is left to `holder`, if there is one.
std::vector<DumpedObject> DumpObjects(JobContext& context, PackedWriter& writer,
                                      const Catalog& catalog, Connection* holder);

// Every user and role, with its grants.
std::vector<DumpedAccount> DumpAccounts(JobContext& context, PackedWriter& writer);

}  // namespace headroom
