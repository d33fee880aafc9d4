#pragma once

// A database has one trigger of each name, and no statement renames one. So a shadow gets
// stand-ins, which the triggers replace once the old table's have gone. Each of these steps may be
// run again. They run on the session that holds the claim, so none outlasts a killed attempt's.

#include <string>
#include <vector>

#include "engine/load/objects/object_imports.h"
#include "engine/load/swap/swapped_table.h"

namespace headroom {

using Triggers = std::vector<ObjectImports::Trigger>;

// Throws kUnsupportedSchema if the server refuses one, unless the request allows that.
void AddStandIns(Attempt& attempt, ServerLink& link, const SwappedTable& table,
                 const Triggers& triggers);

// Puts `suffix` after the names of the old table's triggers.
void RenameOldTriggers(ServerLink& link, const TableName& old, const std::string& suffix);

void ReplaceStandIns(Attempt& attempt, ServerLink& link, const SwappedTable& table,
                     const Triggers& triggers);

}  // namespace headroom
