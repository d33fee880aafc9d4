#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "engine/base/error.h"
#include "engine/runtime/tracker.h"

namespace headroom {

// Stops work that has had its time. Without a check it has no thread, and only passes on `outer`.
class Alarm {
 public:
  // A check is called every kPeriod, on another thread. It returns why the work must end, if it
  // must.
  using Check = std::function<std::optional<Error>()>;
  static constexpr std::chrono::milliseconds kPeriod{250};

  // `on_ignored` is called if the alarm still lives a while after it rang. No stop ends a read
  // from a pipe or from a mount that hangs.
  Alarm(const std::stop_token& outer, Check check, std::function<void(const Error&)> on_ignored);

  std::stop_token token() const { return stop_.get_token(); }
  // Returns why this alarm stopped the token, or nothing if it did not.
  std::optional<Error> cause() const;

 private:
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  mutable std::mutex mutex_;
  std::optional<Error> cause_;
  std::jthread timer_;
};

// Returns a check that fails once `limit` has passed from now. Without a limit the check is empty.
Alarm::Check DeadlineCheck(std::optional<std::chrono::seconds> limit);
// Returns a check that fails once the job has made no progress for `limit`, not counting pauses.
// Without a limit the check is empty.
Alarm::Check StallCheck(std::optional<std::chrono::seconds> limit, const Tracker& tracker);

}  // namespace headroom
