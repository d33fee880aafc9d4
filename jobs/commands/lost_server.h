#pragma once

#include <optional>
#include <stop_token>

#include "engine/runtime/tracker.h"
#include "engine/sql/client/endpoint.h"

namespace headroom {

// What answers at a server's address after an attempt has lost its connection.
enum class AfterLoss {
  kSilent,     // Nothing does within two minutes.
  kSame,       // The same process does.
  kRestarted,  // The same server does, and has started since.
  kReplaced,   // Only others do, as after a failover.
};

// Waits for the server to answer. If `lost` is empty, any answer is kSame.
AfterLoss AwaitServer(const Endpoint& endpoint, const std::optional<ServerProcess>& lost,
                      const std::stop_token& stop);

}  // namespace headroom
