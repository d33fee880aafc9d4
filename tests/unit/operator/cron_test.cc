#include "operator/controller/schedule/cron.h"

#include <gmock/gmock.h>

#include "engine/base/error.h"

namespace headroom::controller {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

// The next three times in UTC, to the minute. Each is also checked against the search backwards.
std::vector<std::string> Firings(const char* line, const char* zone, const std::string& after) {
  const Cron cron(line, zone);
  std::vector<std::string> times;
  kube::Time time = kube::ParseTime(after + ":00Z").value_or(kube::Time());
  for (int i = 0; i < 3; ++i) {
    const kube::Time next = cron.NextAfter(time);
    EXPECT_EQ(cron.LastUpTo(next), next);
    EXPECT_LE(cron.LastUpTo(next - std::chrono::seconds(1)), time);
    times.push_back(kube::FormatTime(time = next).substr(0, 16));
  }
  return times;
}

TEST(CronTest, ReadsListsRangesStepsNamesAndMacros) {
  const std::string thursday = "2026-01-01T00:00";
  EXPECT_THAT(Firings("*/25 * * * *", "UTC", thursday),
              ElementsAre("2026-01-01T00:25", "2026-01-01T00:50", "2026-01-01T01:00"));
  EXPECT_THAT(Firings(" 5  1-5/3,23 * * * ", "UTC", thursday),
              ElementsAre("2026-01-01T01:05", "2026-01-01T04:05", "2026-01-01T23:05"));
  EXPECT_THAT(Firings("0 0 * FEB Sat-Sun", "UTC", thursday),
              ElementsAre("2026-02-01T00:00", "2026-02-07T00:00", "2026-02-08T00:00"));
  EXPECT_EQ(Firings("0 0 * * 7", "UTC", thursday), Firings("@weekly", "UTC", thursday));
  EXPECT_THAT(Firings("0 0 29 2 *", "UTC", "2092-03-01T00:00"),
              ElementsAre("2096-02-29T00:00", "2104-02-29T00:00", "2108-02-29T00:00"));
}

TEST(CronTest, EitherKindOfDayIsEnoughWhenBothAreGiven) {
  EXPECT_THAT(Firings("0 0 13 * fri", "UTC", "2026-01-03T00:00"),
              ElementsAre("2026-01-09T00:00", "2026-01-13T00:00", "2026-01-16T00:00"));
}

TEST(CronTest, ANightlyRunIsNeitherLostNorDoubledWhenTheClocksChange) {
  EXPECT_THAT(Firings("30 2 * * *", "Europe/Berlin", "2026-03-28T00:00"),
              ElementsAre("2026-03-28T01:30", "2026-03-29T01:00", "2026-03-30T00:30"));
  EXPECT_THAT(Firings("30 2 * * *", "Europe/Berlin", "2026-10-24T00:00"),
              ElementsAre("2026-10-24T00:30", "2026-10-25T00:30", "2026-10-26T01:30"));
  // Cuba skips midnight itself.
  EXPECT_THAT(Firings("@daily", "America/Havana", "2026-03-07T00:00"),
              ElementsAre("2026-03-07T05:00", "2026-03-08T05:00", "2026-03-09T04:00"));
}

TEST(CronTest, AnHourlyRunStaysHourlyWhenTheClocksChange) {
  EXPECT_THAT(Firings("30 * * * *", "Europe/Berlin", "2026-03-29T00:00"),
              ElementsAre("2026-03-29T00:30", "2026-03-29T01:30", "2026-03-29T02:30"));
  EXPECT_THAT(Firings("30 * * * *", "Europe/Berlin", "2026-10-25T00:00"),
              ElementsAre("2026-10-25T00:30", "2026-10-25T01:30", "2026-10-25T02:30"));
}

TEST(CronTest, NamesWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"0 0 * *", "five fields"},         {"@reboot", "five fields"},
      {"60 * * * *", "minute must be"},   {"0 0 0 * *", "day of the month must be"},
      {"0 0 * * moon", "not \"moon\""},   {"1,,2 * * * *", "not \"\""},
      {"*/0 * * * *", "a step"},          {"*/90 * * * *", "a step"},
      {"0 22-2 * * *", "runs backwards"}, {"0 0 30 2 *", "never comes"},
  };
  for (const auto& test : cases) {
    EXPECT_THAT([&] { return Cron(test.first, "UTC"); },
                ThrowsMessage<Error>(HasSubstr(test.second)));
  }
  EXPECT_THAT([] { return Cron("@daily", "Europe/Bonn"); },
              ThrowsMessage<Error>(HasSubstr("IANA")));
}

}  // namespace
}  // namespace headroom::controller
