#pragma once

#include "engine/load/plan/definitions/object_statement.h"
#include "engine/runtime/server_link.h"

namespace headroom {

bool IsEventEnabled(Connection& catalog, const Object& event);
// Returns whether it is an event that the server dropped at once, since its time has passed.
bool HasExpired(Connection& catalog, const Object& created);

// Puts a view, a routine or an event in place of the one of its name, which need not exist. The
// grants on a routine stay, and so does an event's being enabled. `connection` has the object's
// settings and database, and `catalog` has our own. It may be run again.
void ReplaceObject(Tracker& tracker, const Dialect& dialect, Connection& connection,
                   Connection& catalog, ObjectStatement statement);

}  // namespace headroom
