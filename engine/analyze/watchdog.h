#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/job/context.h"

namespace headroom {

// Stops our own statements on the server, where closing their connections would not. Thread-safe.
class Watchdog {
 public:
  explicit Watchdog(JobContext& context);
  // Kills the statements whose sessions were cut while they ran.
  ~Watchdog();

  // Runs `statement` on `connection`. False if it was killed; the connection is then not to be used
  // again, since the kill may yet land on its next statement.
  bool Run(Connection& connection, const std::function<void()>& statement);

  void KillAll();

 private:
  // It ignores the job's stop request, because it is needed after one.
  std::unique_ptr<Connection> connection_;
  std::string server_;
  std::mutex mutex_;
  std::map<int64_t, bool> killed_;  // By the connection id of each running statement.
};

}  // namespace headroom
