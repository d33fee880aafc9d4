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

// Gives the shadows their foreign keys to each other, where those survive a RENAME. One to a live
// table would let a shadow's rows stand in the way of a DELETE there.
void AddShadowForeignKeys(Attempt& attempt, ServerLink& link, std::span<const SwappedTable> tables);

void DropForeignKey(Attempt& attempt, ServerLink& link, const TableName& table,
                    const std::string& key);

// Drops the old tables' foreign keys that could affect live tables, and returns them as phrases.
// Those that old tables keep among themselves get `suffix` after their names.
std::vector<std::string> SetOldForeignKeysApart(Attempt& attempt, ServerLink& link,
                                                std::span<const TableName> old,
                                                const std::string& suffix);

// Gives a table that has been exchanged its constraints as the dump names them.
void RestoreConstraintNames(Attempt& attempt, ServerLink& link, const SwappedTable& table);

}  // namespace headroom
