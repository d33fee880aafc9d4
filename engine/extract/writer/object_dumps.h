#pragma once

#include <vector>

#include "engine/dumpfile/manifest.h"
#include "engine/extract/locks/table_locks.h"
#include "engine/extract/omissions/reach.h"

namespace headroom {

struct ObjectWork {
  Storage& storage;
  const Catalog& catalog;
  const Gaps& gaps;
  Omissions& omissions;
  // If it is not null, it reads the triggers, since no other session may get to their tables.
  Connection* holder;
  TableLocks* locks;  // They are the holder's.
};

// Writes a file for each of the catalog's objects, and lists them in the manifest. One that cannot
// be read, or could not be restored, is an omission.
void DumpObjects(Attempt& attempt, ServerLink& link, PackedWriter& writer, const ObjectWork& work,
                 Manifest& manifest);

std::vector<DumpedAccount> DumpAccounts(Attempt& attempt, ServerLink& link, PackedWriter& writer);

}  // namespace headroom
