#include "engine/base/time_zone.h"

#include <algorithm>
#include <cctype>
#include <string>

#include "engine/base/text.h"

namespace headroom {

// The library would also take the path of any file, and this machine's own zone.
std::optional<cctz::time_zone> LoadTimeZone(std::string_view name) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || Contains("/_+-", {&c, 1});
  };
  if (name.empty() || name.starts_with('/') || name == "localtime" ||
      !std::ranges::all_of(name, is_plain)) {
    return std::nullopt;
  }
  cctz::time_zone zone;
  if (!cctz::load_time_zone(std::string(name), &zone)) return std::nullopt;
  return zone;
}

}  // namespace headroom
