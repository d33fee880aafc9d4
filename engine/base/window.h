#pragma once

#include <chrono>
#include <ctime>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/options.h"

namespace headroom {

// Parses a time such as "02:30", from 00:00 to 23:59. Returns nothing for other text.
std::optional<std::chrono::minutes> ParseTimeOfDay(std::string_view text);

// Throws kInvalidSpec for an unknown time zone, and for a window of no length.
void CheckWindow(const Window& window);

struct Opening {
  std::time_t start = 0;
  std::time_t end = 0;
};

// Returns the opening that `now` is in, or else the next. A time that the clocks skip counts as the
// moment they jump, and one that they repeat counts as its first occurrence.
Opening NextOpening(const Window& window, std::time_t now);

bool IsOpen(const Window& window, std::time_t now);

// Returns text such as "02:00-05:00 Europe/Berlin".
std::string Describe(const Window& window);

}  // namespace headroom
