#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/runtime/server_link.h"

namespace headroom {

// Stops our own statements on the server, where closing their connections would not. It is
// thread-safe.
class Watchdog {
 public:
  explicit Watchdog(ServerLink& link) : link_(link) {}
  // Kills the statements whose sessions were cut while they ran.
  ~Watchdog();

  // Runs `statement` on `connection`. Returns false if it was killed; the connection is then not to
  // be used again, since the kill may yet land on its next statement.
  bool Run(Connection& connection, const std::function<void()>& statement);

  void KillAll();

 private:
  // A session's id means another session on another instance behind the same address.
  using SessionId = std::pair<Connection*, int64_t>;

  // Returns a connection from which `session` can be killed, or null. The mutex must be held.
  Connection* KillerOf(Connection& session);

  ServerLink& link_;
  std::mutex mutex_;
  // One connection to each instance. They ignore the job's stop request, because they are needed
  // after one.
  std::map<std::string, std::shared_ptr<Connection>> killers_;
  std::map<SessionId, bool> killed_;  // Whether each running statement has been killed.
};

}  // namespace headroom
