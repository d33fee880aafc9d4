#pragma once

#include <cctz/time_zone.h>

#include <bitset>
#include <string_view>
#include <vector>

#include "operator/kube/object.h"

namespace headroom::controller {

// The times that a crontab line names in one time zone.
//
// As in Vixie cron, a line for chosen hours fires once on a day when the clocks change: at the jump
// if its time is skipped, and the first time round if it is repeated. A line whose hour starts with
// `*` follows the clock, so an hourly one stays hourly.
class Cron {
 public:
  // Throws kInvalidSpec, also for a line that names no date, such as February 30.
  Cron(std::string_view line, std::string_view time_zone);

  kube::Time NextAfter(kube::Time time) const;
  kube::Time LastUpTo(kube::Time time) const;

 private:
  using Values = std::bitset<60>;

  cctz::civil_day DayOf(kube::Time time) const;
  bool Names(cctz::civil_day day) const;
  std::vector<kube::Time> TimesOn(cctz::civil_day day) const;  // They are in order.

  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;  // Sunday is 0.
  bool follows_clock_ = false;
  // Whether both the day of the month and the weekday are restricted. One match is then enough.
  bool either_day_ = false;
  cctz::time_zone zone_;
};

}  // namespace headroom::controller
