#pragma once

#include <chrono>
#include <mutex>

#include "engine/base/units.h"

namespace headroom {

// Bytes are paid for in time once they have moved, so all that is ever charged takes at least as
// long as the rate says. Idleness saves up one second at most. Thread-safe.
class RateLimit {
 public:
  using Clock = std::chrono::steady_clock;

  RateLimit(Bytes per_second, Clock::time_point start)
      : per_second_(per_second), paid_until_(start) {}

  // How long the caller must now wait.
  Clock::duration Charge(Bytes bytes, Clock::time_point now);

 private:
  const Bytes per_second_;
  std::mutex mutex_;
  Clock::time_point paid_until_;
};

}  // namespace headroom
