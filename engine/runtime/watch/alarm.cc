#include "engine/runtime/watch/alarm.h"

#include "engine/base/clock.h"
#include "engine/base/pulse.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

constexpr std::chrono::seconds kGrace(20);

}  // namespace

Alarm::Alarm(const std::stop_token& outer, Check check,
             std::function<void(const Error&)> on_ignored)
    : forward_stop_(outer, [this] { stop_.request_stop(); }) {
  if (!check) return;
  timer_ = std::jthread([this, check = std::move(check),
                         on_ignored = std::move(on_ignored)](const std::stop_token& done) {
    std::optional<Error> cause;
    while (!cause) {
      if (!Sleep(kPeriod, done) || stop_.stop_requested()) return;
      cause = check();
    }
    {
      const std::scoped_lock lock(mutex_);
      cause_ = cause;
    }
    stop_.request_stop();
    if (Sleep(kGrace, done)) on_ignored(*cause);
  });
}

std::optional<Error> Alarm::cause() const {
  const std::scoped_lock lock(mutex_);
  return cause_;
}

Alarm::Check DeadlineCheck(std::optional<std::chrono::seconds> limit) {
  if (!limit) return nullptr;
  return [end = Tracker::Clock::now() + *limit]() -> std::optional<Error> {
    if (Tracker::Clock::now() < end) return std::nullopt;
    return Error(Reason::kDeadlineExceeded,
                 "the run did not end by its deadline; run it again, or allow it more time with "
                 "deadline (--deadline)");
  };
}

// It counts its own ticks, so that a pause of the whole process is no stall.
Alarm::Check StallCheck(std::optional<std::chrono::seconds> limit, const Tracker& tracker) {
  if (!limit) return nullptr;
  return [limit = *limit, &tracker, seen = Pulses().load(),
          still = std::chrono::milliseconds(0)]() mutable -> std::optional<Error> {
    const uint64_t pulses = Pulses().load();
    const bool lives = std::exchange(seen, pulses) != pulses || tracker.paused();
    still = lives ? std::chrono::milliseconds(0) : still + Alarm::kPeriod;
    if (still < limit) return std::nullopt;
    return Error(Reason::kNoProgress,
                 "nothing moved for {} in the stage {}; look for a lock in the server's process "
                 "list, or raise stallTimeout (--stall-timeout)",
                 FormatDuration(limit), tracker.progress().stage);
  };
}

}  // namespace headroom
