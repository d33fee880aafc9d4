#pragma once

// Time, and the stop request that cuts any wait short.

#include <chrono>
#include <ctime>
#include <stop_token>
#include <string>

namespace headroom {

// RFC 3339, to the second.
std::string UtcTime(std::time_t time);
std::string UtcNow();

// False if it was cut short.
bool Sleep(std::chrono::steady_clock::duration duration, const std::stop_token& stop);

// Throws kInterrupted.
void ThrowIfStopped(const std::stop_token& stop);

}  // namespace headroom
