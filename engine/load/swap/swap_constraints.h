#pragma once

// A database has one constraint of each name, so a shadow's get their own names only once the old
// table's have gone. Each of these steps may be run again.

#include <span>
#include <string>

#include "engine/load/swap/swapped_table.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Fills in each record's `shadow_checks`.
void NameShadowChecks(ServerLink& link, std::span<SwappedTable> tables);

// Gives the shadows their foreign keys, where those survive a RENAME. Until now a shadow's rows
// have not stood in the way of a DELETE from a live parent.
void AddShadowForeignKeys(Attempt& attempt, ServerLink& link, std::span<const SwappedTable> tables);

// Drops the old tables' foreign keys that could affect live tables. Those that old tables keep
// among themselves get `suffix` after their names.
void SetOldForeignKeysApart(Attempt& attempt, ServerLink& link,
                            std::span<const SwappedTable> tables, const std::string& suffix);

// Gives a table that has been exchanged its constraints as the dump names them.
void RestoreConstraintNames(Attempt& attempt, ServerLink& link, const SwappedTable& table);

}  // namespace headroom
