#include <gmock/gmock.h>

#include "engine/extract/snapshot/snapshot_hold.h"

namespace headroom {
namespace {

using std::chrono::hours;
using std::chrono::minutes;
using testing::AllOf;
using testing::HasSubstr;

constexpr SnapshotLife kDefaultLife{.unheld = minutes(10), .held = hours(24)};

TEST(SnapshotRisk, IsNoneWhileADumpAndABreakFitTheLifeTime) {
  EXPECT_EQ(SnapshotRisk(kDefaultLife, {}), "");
  EXPECT_EQ(SnapshotRisk(kDefaultLife, {.bytes = 3 * kGiB}), "");
  EXPECT_EQ(SnapshotRisk(kDefaultLife, {.bytes = 24 * kGiB, .sessions = 8}), "");
}

TEST(SnapshotRisk, CountsTheBreakTheThrottleAndTheAgeSoFar) {
  const auto warns = AllOf(HasSubstr("retry delay can outlast"), HasSubstr("life_time to 1h"));
  EXPECT_THAT(SnapshotRisk(kDefaultLife, {.bytes = 4 * kGiB}), warns);
  EXPECT_THAT(SnapshotRisk(kDefaultLife, {kGiB, 8, kMiB}), warns);
  EXPECT_THAT(SnapshotRisk({minutes(8), minutes(10), hours(24)}, {}), warns);
}

TEST(SnapshotRisk, GoesWithTheLifeTimeThatItNames) {
  const DumpOutlook large{.bytes = 500 * kGiB, .sessions = 4};
  EXPECT_THAT(SnapshotRisk(kDefaultLife, large), AllOf(HasSubstr("4h27m old"), HasSubstr("to 9h")));
  EXPECT_EQ(SnapshotRisk({.unheld = hours(9), .held = hours(24)}, large), "");
}

TEST(SnapshotRisk, SaysWhenEvenSessionsCannotHoldIt) {
  const DumpOutlook huge{.bytes = 1024 * kGiB};
  EXPECT_THAT(SnapshotRisk(kDefaultLife, huge), HasSubstr("may never finish"));
  EXPECT_EQ(SnapshotRisk({.unheld = hours(73), .held = hours(24)}, huge), "");
}

}  // namespace
}  // namespace headroom
