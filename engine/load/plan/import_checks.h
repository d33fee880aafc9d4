#pragma once

// These checks of an import need no server, and are the same for every kind of input.

#include <string>
#include <vector>

#include "engine/load/plan/definitions/renamer.h"
#include "engine/load/plan/import_run.h"
#include "engine/sql/catalog/table_filter.h"

namespace headroom {

// Throws unless every rename and every spelt-out rule names something of the dump's, and something
// is selected. `has_program` says that a routine, a trigger or an event is.
void RequireMatches(const std::vector<std::string>& databases, const std::vector<TableName>& tables,
                    bool has_program, const TableFilter& filter, const Renamer& renamer,
                    const std::vector<std::string>& excused = {});
// These two throw kInvalidSpec: the first if the name is that of a checkpoint table, and the second
// if `if_exists` would leave tables bare.
void RequireRoomFor(const TableName& destination, const ImportRun& run);
void RequireSuited(Content content, IfExists if_exists);

}  // namespace headroom
