#include "engine/source/csv/values/dates.h"

#include <array>
#include <chrono>
#include <span>

#include "engine/base/error.h"
#include "engine/source/csv/values/cursor.h"

namespace headroom::csv {
namespace {

constexpr auto kMonths = Spellings("january", "february", "march", "april", "may", "june", "july",
                                   "august", "september", "october", "november", "december");
constexpr auto kWeekdays =
    Spellings("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday");

// Returns the name's position from 1, or 0 if the word is not three or more of any name's first
// letters.
int NumberOfName(std::string_view word, std::span<const std::string_view> names) {
  for (size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
    if (EqualsIgnoringCase(word, names[i].substr(0, word.size()))) return static_cast<int>(i + 1);
  }
  return 0;
}

struct Field {
  int value = 0;
  size_t digits = 0;  // It is 0 for a month's name.
};
using Fields = std::array<Field, 3>;

void SkipPunctuation(Cursor& cursor) {
  while (cursor.AcceptAny({"-", "/", ".", ",", "年", "月"}) || cursor.AcceptSpace()) continue;
}

std::optional<Fields> TakeFields(Cursor& cursor) {
  if (Cursor ahead = cursor; NumberOfName(ahead.Letters(), kWeekdays) > 0) {
    cursor = ahead;
    SkipPunctuation(cursor);
  }
  Fields fields;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (i > 0) SkipPunctuation(cursor);
    const std::string_view digits = cursor.Digits();
    if (i == 0 && digits.size() == 8) {
      const int date = ValueOf(digits);
      return Fields{{{date / 10'000, 4}, {date / 100 % 100, 2}, {date % 100, 2}}};
    }
    if (digits.size() > 4) return std::nullopt;
    fields.at(i) = {digits.empty() ? NumberOfName(cursor.Letters(), kMonths) : ValueOf(digits),
                    digits.size()};
    if (digits.empty() && fields.at(i).value == 0) return std::nullopt;
    if (i < 2) cursor.AcceptAny({"st", "nd", "rd", "th"});
  }
  cursor.AcceptAny({".", "日"});
  return fields;
}

DateOrder OrderOf(const Fields& fields, DateOrder assumed) {
  if (fields[0].digits == 4) return DateOrder::kYmd;
  if (fields[0].digits == 0) return DateOrder::kMdy;
  if (fields[1].digits > 0) return assumed;
  return assumed == DateOrder::kYmd && fields[2].digits < 4 ? assumed : DateOrder::kDmy;
}

std::chrono::year_month_day DayOf(const Moment& moment) {
  return std::chrono::year(moment.year) / moment.month / moment.day;
}

std::optional<Moment> Arrange(const Fields& fields, DateOrder order) {
  const Field& year = fields[order == DateOrder::kYmd ? 0 : 2];
  const Field& month = fields[order == DateOrder::kMdy ? 0 : 1];
  const Field& day = fields[order == DateOrder::kYmd ? 2 : order == DateOrder::kDmy ? 0 : 1];
  if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || day.digits == 0 ||
      day.digits > 2) {
    return std::nullopt;
  }
  Moment moment{year.value, month.value, day.value};
  if (moment == Moment{}) return moment;
  moment.short_year = year.digits == 2;
  if (moment.short_year) moment.year += moment.year < 70 ? 2000 : 1900;
  return DayOf(moment).ok() ? std::optional(moment) : std::nullopt;
}

bool TakeSixtieths(Cursor& cursor, int& value) {
  const std::string_view digits = cursor.Digits();
  value = digits.size() == 2 ? ValueOf(digits) : 60;
  return value < 60;
}

bool TakeClock(Cursor& cursor, Clock& clock) {
  const std::string_view hours = cursor.Digits();
  if (hours.empty() || hours.size() > 3) return false;
  clock.hour = ValueOf(hours);
  const bool has_minutes = cursor.Accept(":");
  if (has_minutes && !TakeSixtieths(cursor, clock.minute)) return false;
  if (has_minutes && cursor.Accept(":")) {
    if (!TakeSixtieths(cursor, clock.second)) return false;
    if (cursor.AcceptAny({".", ","})) clock.fraction = cursor.Digits();
    clock.fraction.erase(clock.fraction.find_last_not_of('0') + 1);
  }
  cursor.AcceptSpace();
  const bool afternoon = cursor.AcceptAny({"PM", "pm", "p.m."});
  if (!afternoon && !cursor.AcceptAny({"AM", "am", "a.m."})) return has_minutes;
  if (clock.hour == 0 || clock.hour > 12) return false;
  clock.hour = clock.hour % 12 + (afternoon ? 12 : 0);
  return true;
}

bool TakeZone(Cursor& cursor, std::optional<int>& zone) {
  cursor.AcceptSpace();
  if (cursor.AcceptAny({"Z", "z", "UTC", "GMT"})) zone = 0;
  const bool west = cursor.Accept("-");
  if (!west && !cursor.Accept("+")) return true;
  const std::string_view digits = cursor.Digits();
  if (digits.empty() || digits.size() == 3 || digits.size() > 4) return false;
  const int hours = ValueOf(digits.substr(0, 2));
  int minutes = digits.size() == 4 ? ValueOf(digits.substr(2)) : 0;
  if (digits.size() < 4 && cursor.Accept(":") && !TakeSixtieths(cursor, minutes)) return false;
  zone = (west ? -1 : 1) * (60 * hours + minutes);
  return hours <= 14 && minutes < 60;
}

Moment InUtc(Moment moment, int zone) {
  const auto time = std::chrono::sys_days{DayOf(moment)} +
                    std::chrono::minutes{60 * moment.clock.hour + moment.clock.minute - zone};
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day day(midnight);
  const auto minutes = static_cast<int>((time - midnight).count());
  moment.year = static_cast<int>(day.year());
  moment.month = static_cast<int>(static_cast<unsigned>(day.month()));
  moment.day = static_cast<int>(static_cast<unsigned>(day.day()));
  moment.clock.hour = minutes / 60;
  moment.clock.minute = minutes % 60;
  return moment;
}

}  // namespace

std::optional<Moment> ParseMoment(std::string_view text, DateOrder order) {
  Cursor cursor(text);
  const std::optional<Fields> fields = TakeFields(cursor);
  if (!fields) return std::nullopt;
  std::optional<Moment> moment = Arrange(*fields, OrderOf(*fields, order));
  if (!moment || cursor.empty()) return moment;
  cursor.AcceptAny({"T", "t", ",", " at"});
  while (cursor.AcceptSpace()) continue;
  const bool valid = TakeClock(cursor, moment->clock) && moment->clock.hour < 24 &&
                     TakeZone(cursor, moment->zone) && cursor.empty();
  if (moment->month == 0) moment->zone.reset();
  return valid ? moment : std::nullopt;
}

std::optional<Clock> ParseClock(std::string_view text) {
  constexpr int kMostHours = 838;
  Cursor cursor(text);
  Clock clock{.negative = cursor.Accept("-")};
  const bool valid = TakeClock(cursor, clock) && cursor.empty() && clock.hour <= kMostHours;
  return valid ? std::optional(clock) : std::nullopt;
}

std::string FitMoment(const Moment& moment, const TargetColumn& column) {
  const int zone = moment.zone.value_or(0);
  if (zone != 0 && column.type != Type::kTimestamp) {
    throw Error(Reason::kRowRejected,
                "has a time zone, which {} cannot keep; remove it, or make the column a TIMESTAMP",
                column.declared);
  }
  if (column.type == Type::kDate && moment.clock != Clock{}) {
    throw Error(Reason::kRowRejected,
                "has a time of day, which a date cannot keep; remove it, or make the column a "
                "DATETIME");
  }
  const Moment sent = zone == 0 ? moment : InUtc(moment, zone);
  std::string text = fmt::format("{:04}-{:02}-{:02}", sent.year, sent.month, sent.day);
  if (column.type != Type::kDate) text += " " + FitClock(sent.clock, column);
  return text;
}

// Servers round or cut a fraction without a warning.
std::string FitClock(const Clock& clock, const TargetColumn& column) {
  if (std::ssize(clock.fraction) > column.scale) {
    throw Error(Reason::kRowRejected,
                "has a finer fraction of a second than {} keeps; round it, or change the column",
                column.declared);
  }
  return fmt::format("{}{:02}:{:02}:{:02}{}{}", clock.negative ? "-" : "", clock.hour, clock.minute,
                     clock.second, clock.fraction.empty() ? "" : ".", clock.fraction);
}

}  // namespace headroom::csv
