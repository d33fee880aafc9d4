#pragma once

#include <cctz/time_zone.h>

#include <optional>
#include <string_view>

namespace headroom {

// Returns the time zone with an IANA name such as Europe/Berlin, or nothing if the system's
// database lacks it.
std::optional<cctz::time_zone> LoadTimeZone(std::string_view name);

}  // namespace headroom
