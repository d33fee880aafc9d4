#pragma once

// A server creates a view whose definer has no account, but no other view on top of it.

#include <vector>

#include "engine/load/plan/definitions/object_statement.h"
#include "engine/sql/client/connection.h"

namespace headroom {

// Returns those of `views` that `outer` may use, directly or through others, the innermost first.
std::vector<const ObjectStatement*> ViewsUnder(const ObjectStatement& outer,
                                               const std::vector<ObjectStatement>& views);

// Returns whether the server has the view with its invoker's rights, and the statement does not.
bool IsWeakened(Connection& connection, const ObjectStatement& view);

}  // namespace headroom
