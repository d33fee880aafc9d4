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
  // It is null unless a session holds the tables. That one reads their triggers, since no other
  // may get to them.
  TableLocks* holder;
};

// Writes a file for each of the catalog's objects, and lists them in the manifest. One that cannot
// be read, or could not be restored, is an omission.
void DumpObjects(Attempt& attempt, ServerLink& link, PackedWriter& writer, const ObjectWork& work,
                 Manifest& manifest);

std::vector<DumpedAccount> DumpAccounts(Attempt& attempt, ServerLink& link, PackedWriter& writer);

}  // namespace headroom
