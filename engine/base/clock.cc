#include "engine/base/clock.h"

#include <fmt/chrono.h>

#include <condition_variable>

#include "engine/base/error.h"

namespace headroom {

std::string UtcTime(std::time_t time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

std::string UtcNow() { return UtcTime(std::time(nullptr)); }

bool Sleep(std::chrono::steady_clock::duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, duration,
                                                 [&] { return stop.stop_requested(); });
}

void ThrowIfStopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Error(Reason::kInterrupted, "the job was asked to stop");
}

}  // namespace headroom
