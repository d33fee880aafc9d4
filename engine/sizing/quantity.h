#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/units.h"

namespace headroom {

// Kubernetes quantities ("256Mi", "1.5G", "1e9", "500m"), parsed exactly and rounded up. Empty if
// the text is not a quantity, is negative, or passes 2^63-1.
std::optional<Bytes> ParseBytes(std::string_view text);
std::optional<int64_t> ParseMillicores(std::string_view text);

// The shortest exact quantity with a binary suffix: "96Mi".
std::string FormatQuantity(Bytes bytes);

// Rounded, for people: "1.5 GiB".
std::string FormatSize(Bytes bytes);

// Whole days, hours, minutes and seconds, in that order: "90s", "1h30m", "30d".
std::optional<std::chrono::seconds> ParseDuration(std::string_view text);
std::string FormatDuration(std::chrono::seconds duration);

}  // namespace headroom
