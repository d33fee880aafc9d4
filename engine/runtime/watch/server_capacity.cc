#include "engine/runtime/watch/server_capacity.h"

#include <algorithm>
#include <set>

namespace headroom {

int CountInstances(const Server& server, int most, const std::stop_token& stop) {
  if (!server.dialect().traits().has_instances) return 1;
  std::set<std::string> found;
  // Where each connection goes at random, this misses a further one in under 1 of 100 cases.
  for (size_t in_vain = 0; in_vain < 5 * (found.size() + 1) && std::ssize(found) < most;) {
    in_vain =
        found.insert(ReadServerIdentity(*server.Connect(kMiB, stop))).second ? 0 : in_vain + 1;
  }
  return static_cast<int>(found.size());
}

std::optional<int> CountFreeConnections(Connection& connection, bool less_used) {
  constexpr int64_t kFew = 4;
  const Figures limits =
      Figures::OfVariables(connection, {"max_connections", "max_user_connections"});
  const auto others = [&](const char* query) {
    return less_used ? connection.Integer(query) - 1 : 0;
  };
  std::optional<int64_t> free;
  if (const int64_t most = limits["max_connections"]; most > 0)
    free = most - others("SHOW GLOBAL STATUS LIKE 'Threads_connected'");
  if (const int64_t own = limits["max_user_connections"]; own > 0) {
    if (own < kLeastConnections) {
      throw Error(Reason::kAccessDenied,
                  "the account may open only 1 connection, and a job needs {} connections; raise "
                  "its MAX_USER_CONNECTIONS",
                  kLeastConnections);
    }
    const int64_t left = own - others(
                                   "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE USER "
                                   "= SUBSTRING_INDEX(USER(), '@', 1)");
    free = std::min(free.value_or(left), left);
  }
  if (!free) return std::nullopt;
  return static_cast<int>(
      std::max({(*free - 1) * 3 / 4, std::min(*free, kFew), int64_t{kLeastConnections}}));
}

}  // namespace headroom
