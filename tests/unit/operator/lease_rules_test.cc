#include "operator/election/lease_rules.h"

#include <gtest/gtest.h>

namespace headroom::election {
namespace {

using namespace std::chrono_literals;

constexpr SteadyTime kStart(1h);

// Its times are of a clock that is decades behind.
Json HeldBy(const std::string& holder, const std::string& version) {
  return Claimed({{"metadata", {{"resourceVersion", version}}}}, holder, kube::Time());
}

TEST(LeaseRulesTest, ALeaseThatIsAbsentReleasedOrOursMayBeClaimed) {
  EXPECT_TRUE(LeaseObserver("me").MayClaim(nullptr, kStart));
  EXPECT_TRUE(LeaseObserver("me").MayClaim(Released(HeldBy("other", "1")), kStart));
  EXPECT_TRUE(LeaseObserver("me").MayClaim(HeldBy("me", "1"), kStart));
}

TEST(LeaseRulesTest, ItExpiresByOurClockFromWhenWeLastSawItChange) {
  LeaseObserver observer("me");
  EXPECT_FALSE(observer.MayClaim(HeldBy("other", "1"), kStart));
  EXPECT_FALSE(observer.MayClaim(HeldBy("other", "2"), kStart + 20s));
  EXPECT_FALSE(observer.MayClaim(HeldBy("other", "2"), kStart + 34s));
  EXPECT_TRUE(observer.MayClaim(HeldBy("other", "2"), kStart + 35s));
}

TEST(LeaseRulesTest, DeletingItDoesNotCutTheHoldersTimeShort) {
  LeaseObserver observer("me");
  EXPECT_FALSE(observer.MayClaim(HeldBy("other", "1"), kStart));
  EXPECT_FALSE(observer.MayClaim(nullptr, kStart + 2s));
  EXPECT_TRUE(observer.MayClaim(nullptr, kStart + 17s));
}

TEST(LeaseRulesTest, OnlyAChangeOfHolderIsATransition) {
  const Json renewed = Claimed(HeldBy("a", "1"), "a", kube::Time(2s));
  EXPECT_EQ(renewed["spec"]["leaseTransitions"], 0);
  EXPECT_EQ(renewed["spec"]["acquireTime"], "1970-01-01T00:00:00.000001Z");
  EXPECT_EQ(renewed["spec"]["renewTime"], "1970-01-01T00:00:02.000001Z");
  EXPECT_EQ(Claimed(renewed, "b", kube::Time(3s))["spec"]["leaseTransitions"], 1);
}

}  // namespace
}  // namespace headroom::election
