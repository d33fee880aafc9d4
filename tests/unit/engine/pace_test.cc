#include <gtest/gtest.h>

#include "engine/base/clock.h"
#include "engine/base/pulse.h"
#include "engine/base/time_zone.h"
#include "engine/base/window.h"
#include "engine/governor/rate_limit.h"
#include "engine/runtime/watch/alarm.h"

namespace headroom {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using std::chrono::seconds;

std::string OpeningAt(const Window& window, const cctz::civil_minute& utc) {
  const Opening opening = NextOpening(window, cctz::civil_second(utc) - cctz::civil_second());
  return UtcTime(opening.start).substr(5, 11) + " " + UtcTime(opening.end).substr(5, 11);
}

TEST(Window, SpansMidnightAndExcludesItsEnd) {
  const Window night{hours(22), hours(5), "Asia/Kolkata"};
  EXPECT_EQ(OpeningAt(night, cctz::civil_minute(2031, 1, 10, 23, 29)), "01-10T16:30 01-10T23:30");
  EXPECT_EQ(OpeningAt(night, cctz::civil_minute(2031, 1, 10, 23, 30)), "01-11T16:30 01-11T23:30");
}

TEST(Window, FollowsTheClockOnTheWall) {
  const cctz::civil_minute spring(2031, 3, 29, 12, 0);
  const cctz::civil_minute autumn(2031, 10, 25, 12, 0);
  const Window early{hours(1), hours(4), "Europe/Berlin"};
  EXPECT_EQ(OpeningAt(early, spring), "03-30T00:00 03-30T02:00");
  EXPECT_EQ(OpeningAt(early, autumn), "10-25T23:00 10-26T03:00");
  const Window skipped{minutes(130), minutes(160), "Europe/Berlin"};
  EXPECT_EQ(OpeningAt(skipped, spring), "03-31T00:10 03-31T00:40");
}

TEST(Window, TakesOnlyTimesOfDayAndZonesByName) {
  EXPECT_EQ(ParseTimeOfDay("2:05"), minutes(125));
  for (const char* text : {"", ":30", "24:00", "12:60", "12:5", "12:-5", "120:00", "12", "1:00pm"})
    EXPECT_FALSE(ParseTimeOfDay(text)) << text;
  for (const char* name :
       {"", "Berlin", "Europe", "localtime", "/usr/share/zoneinfo/UTC", "Europe/../UTC"})
    EXPECT_FALSE(LoadTimeZone(name)) << name;
}

TEST(RateLimit, CallersQueueAndIdlenessSavesOneSecond) {
  const RateLimit::Clock::time_point start(hours(1));
  RateLimit limit(100, start);
  EXPECT_EQ(limit.Charge(200, start), seconds(2));
  EXPECT_EQ(limit.Charge(100, start), seconds(3));
  EXPECT_EQ(limit.Charge(100, start + seconds(4)), seconds(0));
  EXPECT_EQ(limit.Charge(500, start + hours(1)), seconds(4));
}

TEST(StallCheck, RingsOnlyAfterUnbrokenStillnessThatNobodyAskedFor) {
  Tracker tracker;
  EXPECT_FALSE(StallCheck(std::nullopt, tracker));
  const Alarm::Check check = StallCheck(seconds(1), tracker);
  const auto rings_within = [&](int ticks) {
    while (ticks > 0 && !check()) --ticks;
    return ticks > 0;
  };
  EXPECT_FALSE(rings_within(3));
  Pulse();
  EXPECT_FALSE(rings_within(4));
  {
    const auto pause = tracker.Pause("Throttle", "");
    EXPECT_FALSE(rings_within(100));
  }
  const auto lock = tracker.WaitForLock();
  EXPECT_TRUE(rings_within(4));
}

}  // namespace
}  // namespace headroom
