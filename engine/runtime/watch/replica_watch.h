#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "engine/sql/client/connection.h"

namespace headroom {

// Follows one replica's lag on a thread of its own. It is thread-safe.
class ReplicaWatch {
 public:
  // Reads the lag once on the calling thread, and throws if that fails or the server is no replica.
  ReplicaWatch(Endpoint endpoint, std::chrono::seconds max_lag, const std::stop_token& stop);

  // Returns why the job must wait for this replica, or "". An unknown lag counts as too large.
  std::string WaitReason() const;

 private:
  using Clock = std::chrono::steady_clock;

  void Poll();

  const Endpoint endpoint_;
  const std::chrono::seconds max_lag_;
  std::stop_source stop_;
  std::unique_ptr<Connection> connection_;
  std::string query_;
  mutable std::mutex mutex_;
  std::string wait_reason_;
  Clock::time_point polled_at_;
  std::jthread thread_;
};

}  // namespace headroom
