#pragma once

// These functions tell the time and wait. A stop request cuts any wait short.

#include <chrono>
#include <ctime>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace headroom {

// Both return the time in RFC 3339 form, to the second.
std::string UtcTime(std::time_t time);
std::string UtcNow();

// A moment as a binary log records it.
using Instant = std::chrono::sys_time<std::chrono::microseconds>;

// Returns the moment in RFC 3339 form, in UTC, with only as many decimals as it has.
std::string FormatInstant(Instant instant);

// Returns nothing unless the text is in RFC 3339 form, and so says its zone.
std::optional<Instant> ParseInstant(std::string_view text);

// Waits for `duration`. Returns false if `stop` cut the wait short.
bool Sleep(std::chrono::steady_clock::duration duration, const std::stop_token& stop);

// Throws kInterrupted if a stop has been requested.
void ThrowIfStopped(const std::stop_token& stop);

}  // namespace headroom
