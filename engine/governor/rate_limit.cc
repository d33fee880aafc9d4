#include "engine/governor/rate_limit.h"

#include <algorithm>

namespace headroom {

RateLimit::Clock::duration RateLimit::Charge(Bytes bytes, Clock::time_point now) {
  const std::chrono::duration<double> price(static_cast<double>(bytes) /
                                            static_cast<double>(per_second_));
  const std::scoped_lock lock(mutex_);
  paid_until_ = std::max(paid_until_, now - std::chrono::seconds(1)) +
                std::chrono::duration_cast<Clock::duration>(price);
  return std::max(paid_until_ - now, Clock::duration::zero());
}

}  // namespace headroom
