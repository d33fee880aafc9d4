#include "engine/job/server_capacity.h"

#include <algorithm>
#include <map>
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
  std::map<std::string, int64_t, std::less<>> figures;
  for (const char* query :
       {"SHOW VARIABLES LIKE 'max\\_%connections'", "SHOW GLOBAL STATUS LIKE 'Threads_connected'"})
    connection.Query(query, [&](const Row& row) { figures[std::string(row[0])] = row.Integer(1); });
  std::optional<int64_t> free;
  if (const int64_t most = figures["max_connections"]; most > 0)
    free = std::max<int64_t>(0, most - (less_used ? figures["Threads_connected"] : 0));
  if (const int64_t own = figures["max_user_connections"]; own > 0)
    free = std::min(free.value_or(own), own);
  if (!free) return std::nullopt;
  return static_cast<int>(*free * 3 / 4);
}

}  // namespace headroom
