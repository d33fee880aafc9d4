#pragma once

// These functions tell the time and wait. A stop request cuts any wait short.

#include <chrono>
#include <ctime>
#include <stop_token>
#include <string>

namespace headroom {

// Both return the time in RFC 3339 form, to the second.
std::string UtcTime(std::time_t time);
std::string UtcNow();

// Waits for `duration`. Returns false if `stop` cut the wait short.
bool Sleep(std::chrono::steady_clock::duration duration, const std::stop_token& stop);

// Throws kInterrupted if a stop has been requested.
void ThrowIfStopped(const std::stop_token& stop);

}  // namespace headroom
