#include "engine/base/clock.h"

#include <cctz/time_zone.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <condition_variable>

#include "engine/base/error.h"

namespace headroom {

std::string UtcTime(std::time_t time) { return fmt::format("{:%FT%TZ}", fmt::gmtime(time)); }

std::string UtcNow() { return UtcTime(std::time(nullptr)); }

std::string FormatInstant(Instant instant) {
  return cctz::format("%Y-%m-%dT%H:%M:%E*SZ", instant, cctz::utc_time_zone());
}

std::optional<Instant> ParseInstant(std::string_view text) {
  std::string spelt(text);
  std::ranges::replace_if(
      spelt, [](char c) { return c == ' ' || c == 't'; }, 'T');
  Instant instant;
  if (!cctz::parse("%E4Y-%m-%dT%H:%M:%E*S%Ez", spelt, cctz::utc_time_zone(), &instant))
    return std::nullopt;
  return instant;
}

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
