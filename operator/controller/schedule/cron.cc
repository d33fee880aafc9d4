#include "operator/controller/schedule/cron.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>
#include <string>

#include "engine/base/error.h"
#include "engine/base/time_zone.h"

namespace headroom::controller {
namespace {

using kube::Time;

struct CronField {
  std::string_view what;
  int least;
  int most;
  std::string_view names;  // Three letters and a space for each value.
};

constexpr std::array kCronFields = std::to_array<CronField>({
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
    {"day of the week", 0, 7, "sun mon tue wed thu fri sat"},
});

constexpr std::array kCronMacros = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"@hourly", "0 * * * *"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},
    {"@monthly", "0 0 1 * *"},
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
});

std::vector<std::string> CronWords(std::string_view line) {
  for (const auto& [macro, meaning] : kCronMacros) {
    if (Trim(line) == macro) line = meaning;
  }
  std::istringstream stream{ToLower(line)};
  std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (words.size() != kCronFields.size()) {
    throw Error(Reason::kInvalidSpec,
                "spec.cron must have five fields, such as \"30 2 * * *\", or be @hourly, @daily, "
                "@weekly, @monthly or @yearly, not \"{}\"",
                line);
  }
  return words;
}

int CronValue(std::string_view text, const CronField& field) {
  for (size_t at = 0; at < field.names.size(); at += 4) {
    if (field.names.substr(at, 3) == text) return field.least + static_cast<int>(at / 4);
  }
  const std::optional<int64_t> number = ParseInteger(text);
  if (!number || *number < field.least || *number > field.most) {
    throw Error(Reason::kInvalidSpec, "in spec.cron, the {} must be from {} to {}, not \"{}\"",
                field.what, field.least, field.most, text);
  }
  return static_cast<int>(*number);
}

// Parses one of `*`, `A` and `A-B`, perhaps with `/STEP`.
std::bitset<60> CronRange(std::string_view text, const CronField& field) {
  const size_t slash = text.find('/');
  const bool stepped = slash != std::string_view::npos;
  const std::string_view range = text.substr(0, slash);
  const int64_t step = stepped ? ParseInteger(text.substr(slash + 1)).value_or(0) : 1;
  if (step < 1 || step > field.most + 1) {
    throw Error(Reason::kInvalidSpec,
                "in spec.cron, a step of the {} must be from 1 to {}, unlike that of \"{}\"",
                field.what, field.most + 1, text);
  }
  const size_t dash = range.find('-');
  const int first = range == "*" ? field.least : CronValue(range.substr(0, dash), field);
  int last = range == "*" || stepped ? field.most : first;
  if (dash != std::string_view::npos) last = CronValue(range.substr(dash + 1), field);
  if (first > 0 && range.ends_with("-sun")) last = field.most;
  if (last < first) {
    throw Error(Reason::kInvalidSpec,
                "in spec.cron, the range \"{}\" of the {} runs backwards; write it as two", range,
                field.what);
  }
  std::bitset<60> values;
  for (int64_t value = first; value <= last; value += step) values.set(value);
  return values;
}

std::bitset<60> CronList(std::string_view text, const CronField& field) {
  std::bitset<60> values;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(',', start), text.size());
    values |= CronRange(text.substr(start, end - start), field);
    start = end + 1;
  }
  return values;
}

}  // namespace

Cron::Cron(std::string_view line, std::string_view time_zone) {
  const std::vector<std::string> words = CronWords(line);
  const std::array all = {&minutes_, &hours_, &days_, &months_, &weekdays_};
  for (size_t i = 0; i < all.size(); ++i) *all.at(i) = CronList(words[i], kCronFields.at(i));
  if (weekdays_.test(7)) weekdays_.set(0);
  follows_clock_ = words[1].starts_with('*');
  either_day_ = !words[2].starts_with('*') && !words[4].starts_with('*');

  const std::optional<cctz::time_zone> zone = LoadTimeZone(time_zone);
  if (!zone) {
    throw Error(Reason::kInvalidSpec,
                "spec.timeZone must be an IANA name such as Europe/Berlin, not \"{}\"", time_zone);
  }
  zone_ = *zone;

  // In 28 years every date falls on every day of the week. This makes the searches below end.
  for (cctz::civil_day day(2000); day.year() < 2028; ++day) {
    if (!TimesOn(day).empty()) return;
  }
  throw Error(Reason::kInvalidSpec, "spec.cron \"{}\" names a date that never comes", line);
}

Time Cron::NextAfter(Time time) const {
  // A time that is skipped at midnight can fall on the day after.
  for (cctz::civil_day day = DayOf(time) - 1;; ++day) {
    const std::vector<Time> times = TimesOn(day);
    if (const auto next = std::ranges::upper_bound(times, time); next != times.end()) return *next;
  }
}

Time Cron::LastUpTo(Time time) const {
  for (cctz::civil_day day = DayOf(time) + 1;; --day) {
    const std::vector<Time> times = TimesOn(day);
    if (const auto next = std::ranges::upper_bound(times, time); next != times.begin()) {
      return *std::prev(next);
    }
  }
}

cctz::civil_day Cron::DayOf(Time time) const { return cctz::civil_day(cctz::convert(time, zone_)); }

bool Cron::Names(cctz::civil_day day) const {
  const bool date = days_.test(day.day());
  const bool weekday = weekdays_.test((static_cast<size_t>(cctz::get_weekday(day)) + 1) % 7);
  return months_.test(day.month()) && (either_day_ ? date || weekday : date && weekday);
}

std::vector<Time> Cron::TimesOn(cctz::civil_day day) const {
  using Lookup = cctz::time_zone::civil_lookup;
  std::vector<Time> times;
  if (!Names(day)) return times;
  for (cctz::civil_minute minute(day); cctz::civil_day(minute) == day; ++minute) {
    if (!hours_.test(minute.hour()) || !minutes_.test(minute.minute())) continue;
    const Lookup found = zone_.lookup(minute);
    if (found.kind != Lookup::SKIPPED) times.emplace_back(found.pre);
    if (found.kind == Lookup::SKIPPED && !follows_clock_) times.emplace_back(found.trans);
    if (found.kind == Lookup::REPEATED && follows_clock_) times.emplace_back(found.post);
  }
  std::ranges::sort(times);
  return times;
}

}  // namespace headroom::controller
