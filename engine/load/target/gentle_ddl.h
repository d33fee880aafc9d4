#pragma once

#include <functional>

#include "engine/runtime/server_link.h"

namespace headroom {

// Runs `ddl`, which takes locks that the server's other clients wait behind. It gives way after a
// second, and runs `ddl` again once those have been served. Throws kLockTimeout after ten minutes.
void RunGently(Attempt& attempt, ServerLink& link, Connection& connection,
               const std::function<void()>& ddl);

}  // namespace headroom
