#pragma once

#include <cctz/time_zone.h>

#include <optional>
#include <string_view>

namespace headroom {

// By its IANA name, such as Europe/Berlin. Empty if the system's database has none of that name.
std::optional<cctz::time_zone> LoadTimeZone(std::string_view name);

}  // namespace headroom
