#pragma once

// Dates and times as people write them. Pure.

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/options.h"
#include "engine/source/csv/values/columns.h"

namespace headroom::csv {

struct Clock {
  bool negative = false;
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string fraction;  // Its digits, with no zero at the end.

  bool operator==(const Clock&) const = default;
};

// A day of the calendar, or MySQL's 0000-00-00, and a time of that day.
struct Moment {
  int year = 0;
  int month = 0;
  int day = 0;
  Clock clock;
  std::optional<int> zone;  // In minutes east of UTC.
  bool short_year = false;  // Its two digits were taken to lie from 1970 to 2069.

  bool operator==(const Moment&) const = default;
};

// `order` counts only where neither a leading year of four digits nor a month's name tells.
std::optional<Moment> ParseMoment(std::string_view text, DateOrder order);

// A time of day, or a span of hours.
std::optional<Clock> ParseClock(std::string_view text);

// As the loader is to send them; a TIMESTAMP with a zone is in UTC. They throw as FitNumber() does.
std::string FitMoment(const Moment& moment, const TargetColumn& column);
std::string FitClock(const Clock& clock, const TargetColumn& column);

}  // namespace headroom::csv
