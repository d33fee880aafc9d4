#include "engine/runtime/attempt.h"

#include <algorithm>

#include "engine/base/clock.h"

namespace headroom {

Attempt::Attempt(const JobRequest& request, RetryState& retry_state, Tracker& tracker,
                 const std::stop_token& stop)
    : request_(request),
      retry_state_(retry_state),
      tracker_(tracker),
      forward_stop_(stop, [this] { stop_.request_stop(); }),
      throttle_(tracker, stop_.get_token()) {}

void Attempt::Begin(Bytes fixed_use) {
  throttle_.Start(request_);
  budget_.SetLimit(job_memory() - fixed_use);
}

void Attempt::Advance(const Tracker::Advance& advance) {
  tracker_.Add(advance);
  throttle_.PayFor(advance.bytes);
}

// The waits grow from 20 ms to 5 s, and add up to about a minute.
bool Attempt::BackOff(int tries) const {
  constexpr int kMostTries = 20;
  if (tries >= kMostTries) return false;
  Sleep(std::chrono::milliseconds(20 << std::min(tries, 8)), stop());
  ThrowIfStopped(stop());
  return true;
}

void Attempt::Abort(const Error& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (!stop_.stop_requested() && !abort_cause_) abort_cause_ = cause;
  }
  stop_.request_stop();
}

std::optional<Error> Attempt::abort_cause() const {
  const std::scoped_lock lock(mutex_);
  return abort_cause_;
}

}  // namespace headroom
