#pragma once

// These run a table's DDL from an SQL file, and look at what it has left.

#include <optional>
#include <string>

#include "engine/load/script/script_session.h"

namespace headroom {

// Returns a number that changes with the object's definition, or 0 if there is none.
int64_t HashDefinition(Connection& connection, const SchemaObject& object);

// Returns whether the table may be one that a killed attempt has made from `create`, ahead of its
// position. Such a table is empty.
bool CouldBeOurs(Connection& catalog, const ScriptEntry& table, const std::string& create);

// Runs `sql`, which is the script's ALTER TABLE under the new names. Counts the values that the
// file's mode has the server adjust, and throws if text would be lost.
void ExecuteAlter(ScriptSession& session, const Script& script, ScriptEntry& table,
                  const std::string& sql);

// Returns a kRowRejected if `ddl`, which the session has just run, gave an ENUM or a SET a member
// that the column's character set cannot hold. The server stores a question mark with no warning,
// and does the same for the rows. Any statement may be given.
std::optional<Error> FindLostMember(Connection& connection, std::string_view ddl,
                                    std::string_view sql_mode);

}  // namespace headroom
