#include <gtest/gtest.h>

#include "engine/runtime/attempt.h"
#include "engine/runtime/planner.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

class PlannerTest : public testing::Test {
 protected:
  // The server holds 512 MiB when it is idle.
  Planner PlannerFor(Bytes server_limit) {
    Limits limits = request_.limits;
    limits.job_memory = kGiB;
    limits.server_memory = server_limit;
    limits.server_baseline = 512 * kMiB;
    limits.server_least = 128 * kMiB;
    return {request_, limits, traits_, 64 * kMiB};
  }

  JobRequest request_{.kind = JobKind::kImport};
  Traits traits_;
};

TEST_F(PlannerTest, GivesAServerWithNoRoomSmallCommits) {
  Planner tight = PlannerFor(512 * kMiB);
  Planner ample = PlannerFor(8 * kGiB);
  tight.FitImportBatch();
  ample.FitImportBatch();
  EXPECT_TRUE(tight.IsAtFloor());
  EXPECT_EQ(tight.plan().threads, 1);
  EXPECT_EQ(tight.plan().batch_bytes, 2 * tight.plan().buffer_bytes);
  EXPECT_FALSE(ample.IsAtFloor());
  EXPECT_GT(ample.plan().batch_bytes, 2 * ample.plan().buffer_bytes);
}

TEST_F(PlannerTest, OnlyEverLowersTheThreads) {
  Planner planner = PlannerFor(8 * kGiB);
  EXPECT_TRUE(planner.UseFewerThreads(2, LimitedBy::kConsistency, "of a lock"));
  EXPECT_FALSE(planner.UseFewerThreads(4, LimitedBy::kThreads, "of nothing"));
  EXPECT_EQ(planner.plan().threads, 2);
  EXPECT_THAT(planner.plan().explanation, testing::StartsWith("2 threads, because of a lock."));
}

TEST_F(PlannerTest, RefusesARowOnlyByWhatTheServerHoldsNow) {
  const Planner planner = PlannerFor(600 * kMiB);
  const auto cost_beside = [&](Bytes held) {
    return planner.WideCost(WidePath::kLoadData, 64 * kMiB, "row 7", 0, 512 * kMiB,
                            [=] { return held; });
  };
  EXPECT_EQ(cost_beside(200 * kMiB).kind, Cost::Kind::kWide);
  EXPECT_THAT([&] { cost_beside(500 * kMiB); }, Fails(Reason::kRowTooLarge, "row 7 holds 64 MiB"));
}

TEST_F(PlannerTest, LeavesAShardsOversizedStatementToTheFinishStep) {
  const Cost huge{64 * kGiB, Cost::Kind::kWide};
  EXPECT_TRUE(PlannerFor(8 * kGiB).FitsShare(huge));
  request_.step = SpreadStep::kShard;
  request_.shard = {0, 2};
  request_.limits.max_pods = 2;
  const Planner shard = PlannerFor(8 * kGiB);
  EXPECT_FALSE(shard.FitsShare(huge));
  EXPECT_TRUE(shard.FitsShare({kMiB, Cost::Kind::kWide}));
}

class AttemptTest : public testing::Test {
 protected:
  JobRequest request_{.limits = {.job_memory = 64 * kMiB}};
  RetryState retry_state_{request_};
  Tracker tracker_;
  std::stop_source user_;
  Attempt attempt_{request_, retry_state_, tracker_, user_.get_token()};
};

TEST_F(AttemptTest, HasNoBudgetBeforeItBegins) {
  const auto reserve = [&](Bytes bytes) { const Reservation held(attempt_.budget(), bytes, "it"); };
  EXPECT_THAT([&] { reserve(1); }, Fails(Reason::kMemoryLimitTooSmall));
  attempt_.Begin(20 * kMiB);
  EXPECT_NO_THROW(reserve(44 * kMiB));
  EXPECT_THAT([&] { reserve(44 * kMiB + 1); }, Fails(Reason::kMemoryLimitTooSmall));
}

TEST_F(AttemptTest, KeepsTheFirstCauseOfAnAbort) {
  attempt_.Abort(Error(Reason::kServerLost, "first"));
  attempt_.Abort(Error(Reason::kSqlFailed, "second"));
  EXPECT_TRUE(attempt_.stop().stop_requested());
  EXPECT_FALSE(user_.stop_requested());
  EXPECT_STREQ(attempt_.abort_cause().value().what(), "first");
}

TEST_F(AttemptTest, BlamesNothingElseOnceTheUserHasStoppedIt) {
  user_.request_stop();
  attempt_.Abort(Error(Reason::kServerLost, "its connection was cut"));
  EXPECT_FALSE(attempt_.abort_cause().has_value());
  EXPECT_THAT([&] { attempt_.BackOff(0); }, Fails(Reason::kInterrupted));
}

}  // namespace
}  // namespace headroom
