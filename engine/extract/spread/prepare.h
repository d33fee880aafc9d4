#pragma once

#include "engine/extract/writer/table_dumps.h"

namespace headroom {

// Throws kInvalidSpec if the request is a step of a dump that cannot span processes here.
void RequireSpreadable(const Attempt& attempt, const ServerLink& link);

// Cuts what is left of the large tables, assigns all that is left, and writes the shares of the
// plan's shards. `tables` and `dumped` are as in TableWork, and gain counts and schema files.
void AssignShares(Attempt& attempt, ServerLink& link, Storage& storage, Journal& journal,
                  const JournalHead& head, Snapshot snapshot, std::vector<Table>& tables,
                  std::vector<DumpedTable>& dumped, std::vector<TableProgress> progress);

}  // namespace headroom
