#pragma once

// These functions measure what a server has to share among pods, besides memory.

#include <optional>
#include <stop_token>

#include "engine/sql/server.h"

namespace headroom {

// Returns how many instances of one database the address leads to, up to `most`. It connects until
// no new one answers, since a cluster may well have instances that this address never reaches.
int CountInstances(const Server& server, int most, const std::stop_token& stop);

// The fewest connections that any job needs.
inline constexpr int kLeastConnections = 2;

// Returns how many connections a job may use, counting `connection` itself: three quarters of those
// that the server and the account allow, or all of them if they are few. With `less_used`, those
// that others have open are subtracted first. Returns nothing if there is no limit. Throws
// kAccessDenied for an account that may never open kLeastConnections.
std::optional<int> CountFreeConnections(Connection& connection, bool less_used);

}  // namespace headroom
