#pragma once

// These functions parse dates and times as people write them. They do no I/O.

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
  std::string fraction;  // The fraction's digits, with no zero at the end.

  bool operator==(const Clock&) const = default;
};

// A day of the calendar, or MySQL's 0000-00-00, and a time of that day.
struct Moment {
  int year = 0;
  int month = 0;
  int day = 0;
  Clock clock;
  std::optional<int> zone;  // The offset in minutes east of UTC.
  bool short_year = false;  // The year had two digits, and was taken to lie from 1970 to 2069.

  bool operator==(const Moment&) const = default;
};

// Parses a date with an optional time. `order` applies only if neither a leading year of four
// digits nor a month's name shows the order.
std::optional<Moment> ParseMoment(std::string_view text, DateOrder order);

// Parses a time of day, or a span of hours.
std::optional<Clock> ParseClock(std::string_view text);

// These return the text that the loader sends; a TIMESTAMP with a zone is in UTC. They throw as
// FitNumber() does.
std::string FitMoment(const Moment& moment, const TargetColumn& column);
std::string FitClock(const Clock& clock, const TargetColumn& column);

}  // namespace headroom::csv
