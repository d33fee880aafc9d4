#pragma once

#include <chrono>
#include <mutex>

#include "engine/base/units.h"

namespace headroom {

// Limits a rate of bytes. A caller waits after its bytes have moved, so all charged bytes take at
// least as long as the rate says. Idle time earns at most one second of credit. It is safe for
// concurrent use.
class RateLimit {
 public:
  using Clock = std::chrono::steady_clock;

  RateLimit(Bytes per_second, Clock::time_point start)
      : per_second_(per_second), paid_until_(start) {}

  // Records that `bytes` have moved, and returns how long the caller must now wait.
  Clock::duration Charge(Bytes bytes, Clock::time_point now);

 private:
  const Bytes per_second_;
  std::mutex mutex_;
  Clock::time_point paid_until_;
};

}  // namespace headroom
