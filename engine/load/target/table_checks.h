#pragma once

// These steps follow a table's rows, whatever the input was. Each may be run again.

#include <string_view>

#include "engine/load/loader/loader.h"
#include "engine/load/plan/table_record.h"

namespace headroom {

// Makes sure that the server hands out no id that was loaded.
void RebaseIds(Attempt& attempt, ServerLink& link, Loader& loader, const TableRecord& table);

inline constexpr std::string_view kRowsDifferFix =
    "if a trigger or another client is meant to change the rows, import again with verify None; "
    "otherwise load them anew, with another run ID and ifExists Truncate";

// Throws kRowsDiffer unless the table holds as many rows as its record says.
void CheckRowCount(Attempt& attempt, ServerLink& link, Loader& loader, const TableRecord& table,
                   bool may_hold_more = false);

// Returns whether the import is one session on a server of known limit, which closes its tables.
bool ClosesTables(const ServerLink& link);
// If ClosesTables(), takes a table that the import has made out of the server's cache, where the
// account may.
void CloseTable(const ServerLink& link, Connection& connection, const TableName& table);

}  // namespace headroom
