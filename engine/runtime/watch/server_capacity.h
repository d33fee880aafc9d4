#pragma once

// What a server has to share among pods, besides memory.

#include <optional>
#include <stop_token>

#include "engine/sql/server.h"

namespace headroom {

// How many instances of one database the address leads to, up to `most`. It connects until no new
// one answers, since a cluster may well have instances that this address never reaches.
int CountInstances(const Server& server, int most, const std::stop_token& stop);

// The fewest that any job can do with.
inline constexpr int kLeastConnections = 2;

// Three quarters of those that the server and the account allow, or all of a few, with
// `connection` itself. Empty if there is no limit. Throws kAccessDenied for an account that may
// never open kLeastConnections.
std::optional<int> CountFreeConnections(Connection& connection, bool less_used);

}  // namespace headroom
