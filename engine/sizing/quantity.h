#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/units.h"

namespace headroom {

// These parse Kubernetes quantities ("256Mi", "1.5G", "1e9", "500m") exactly, and round up. They
// return nothing if the text is not a quantity, is negative, or exceeds 2^63-1.
std::optional<Bytes> ParseBytes(std::string_view text);
std::optional<int64_t> ParseMillicores(std::string_view text);

// Returns the shortest exact quantity with a binary suffix, such as "96Mi".
std::string FormatQuantity(Bytes bytes);

// Returns a rounded size for people, such as "1.5 GiB".
std::string FormatSize(Bytes bytes);

// A duration is whole days, hours, minutes and seconds, in that order: "90s", "1h30m", "30d".
std::optional<std::chrono::seconds> ParseDuration(std::string_view text);
std::string FormatDuration(std::chrono::seconds duration);

}  // namespace headroom
