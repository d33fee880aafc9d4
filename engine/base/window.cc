#include "engine/base/window.h"

#include "engine/base/error.h"
#include "engine/base/time_zone.h"

namespace headroom {
namespace {

cctz::time_zone ZoneOf(const Window& window) {
  if (const auto zone = LoadTimeZone(window.time_zone)) return *zone;
  throw Error(Reason::kInvalidSpec,
              "the window's time zone must be an IANA name such as Europe/Berlin, not \"{}\"",
              Abbreviate(window.time_zone, 64));
}

std::string FormatTimeOfDay(std::chrono::minutes time) {
  return fmt::format("{:02}:{:02}", time.count() / 60, time.count() % 60);
}

}  // namespace

std::optional<std::chrono::minutes> ParseTimeOfDay(std::string_view text) {
  const size_t colon = text.find_first_not_of("0123456789");
  if (colon > 2 || text[colon] != ':' || text.size() != colon + 3 || text[colon + 1] == '-')
    return std::nullopt;
  const auto hour = ParseInteger(text.substr(0, colon));
  const auto minute = ParseInteger(text.substr(colon + 1));
  if (!hour || !minute || *hour > 23 || *minute > 59) return std::nullopt;
  return std::chrono::minutes(*hour * 60 + *minute);
}

void CheckWindow(const Window& window) {
  ZoneOf(window);
  if (window.start == window.end) {
    throw Error(Reason::kInvalidSpec,
                "the window starts and ends at {}; change one, or leave it out to run at any time",
                FormatTimeOfDay(window.start));
  }
}

Opening NextOpening(const Window& window, std::time_t now) {
  using std::chrono::system_clock;
  CheckWindow(window);
  const cctz::time_zone zone = ZoneOf(window);
  const auto at = [&](cctz::civil_day day, std::chrono::minutes time) {
    return system_clock::to_time_t(cctz::convert(cctz::civil_minute(day) + time.count(), zone));
  };
  const cctz::civil_day today(cctz::convert(system_clock::from_time_t(now), zone));
  for (cctz::civil_day day = today - 1;; ++day) {
    const Opening opening{at(day, window.start),
                          at(window.end < window.start ? day + 1 : day, window.end)};
    if (opening.end > now && opening.end > opening.start) return opening;
  }
}

bool IsOpen(const Window& window, std::time_t now) { return NextOpening(window, now).start <= now; }

std::string Describe(const Window& window) {
  return fmt::format("{}-{} {}", FormatTimeOfDay(window.start), FormatTimeOfDay(window.end),
                     window.time_zone);
}

}  // namespace headroom
