#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <regex>

#include "engine/sizing/costs.h"
#include "engine/sizing/plan.h"
#include "engine/sizing/quantity.h"
#include "engine/sizing/retry.h"
#include "engine/sql/dialect/tidb/settings.h"
#include "tests/unit/engine/generators.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

using testing::HasSubstr;

// Spread over the orders of magnitude, since the interesting plans are the small ones.
Bytes AnyMemory() { return Between(0, Bytes{1} << Between(22, 36)); }

JobKind AnyKind() { return *rc::gen::element(JobKind::kDump, JobKind::kImport, JobKind::kAnalyze); }

Limits AnyLimits() {
  const Bytes baseline = Between(100, 2000) * kMiB;
  Limits limits{.job_memory = 20 * kMiB + AnyMemory(),
                .server_memory = baseline + AnyMemory(),
                .server_baseline = baseline,
                .tables = Between(0, 3000)};
  if (Between(0, 1) == 1) limits.server_costs = tidb::TraitsOf({}).costs;
  limits.columns = limits.tables * Between(1, 30);
  if (Between(0, 1) == 1) limits.table_load = {AnyMemory() / 64 * 4, AnyMemory() / 64};
  limits.holds_tables = Between(0, 1) == 1;
  if (Between(0, 1) == 1) limits.job_millicores = Between(1, 16'000);
  if (Between(0, 1) == 1) limits.max_threads = static_cast<int>(Between(1, 64));
  return limits;
}

std::optional<Plan> TrySize(JobKind kind, const Limits& limits,
                            const std::optional<Plan>& ceiling = {}) {
  try {
    return Size(kind, limits, ceiling);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Plan AnyPlan(JobKind kind, Limits& limits) {
  for (;; limits = AnyLimits()) {
    if (const auto plan = TrySize(kind, limits)) return *plan;
  }
}

bool IsWithin(const Plan& small, const Plan& large) {
  return small.threads <= large.threads && small.buffer_bytes <= large.buffer_bytes &&
         small.batch_bytes <= large.batch_bytes && small.session_quota <= large.session_quota &&
         small.server_room <= large.server_room;
}

RC_GTEST_PROP(Size, FitsBothBudgets, ()) {
  const JobKind kind = AnyKind();
  Limits limits = AnyLimits();
  const Plan plan = AnyPlan(kind, limits);
  RC_ASSERT(plan.threads >= 1);
  RC_ASSERT(plan.threads <= limits.max_threads.value_or(8));
  RC_ASSERT(kJobBaseCost + CatalogCost(limits.tables, limits.columns) +
                plan.threads * WorkerCost(kind, plan.buffer_bytes) <=
            *limits.job_memory);
  RC_ASSERT(plan.session_quota >= limits.server_costs.Session(kind, plan.buffer_bytes));
  RC_ASSERT(plan.threads * plan.session_quota <= plan.server_room);
  if (plan.threads == 1 && plan.server_room == limits.server_costs.Session(kind, kMinBuffer))
    return;
  RC_ASSERT((plan.server_room + limits.table_load.value_or(TableLoad()).once / 4 * 3) * 4 <=
            (*limits.server_memory - *limits.server_baseline) * 3);
  RC_ASSERT(OpenTablesUse(limits, plan) +
                plan.threads * limits.server_costs.Session(kind, plan.buffer_bytes) <=
            plan.server_room);
}

RC_GTEST_PROP(Size, MoreMemoryNeverGivesASmallerPlan, ()) {
  const JobKind kind = AnyKind();
  Limits limits = AnyLimits();
  const Plan plan = AnyPlan(kind, limits);
  *(Between(0, 1) == 1 ? limits.job_memory : limits.server_memory) += AnyMemory();
  RC_ASSERT(IsWithin(plan, Size(kind, limits)));
}

RC_GTEST_PROP(Size, TheEngineOnlyLowersTheOperatorsPlan, ()) {
  const JobKind kind = AnyKind();
  Limits limits = AnyLimits();
  const Plan alone = AnyPlan(kind, limits);
  Plan operators = Size(kind, {.job_memory = limits.job_memory,
                               .job_millicores = limits.job_millicores,
                               .server_memory = limits.server_memory,
                               .max_threads = limits.max_threads});
  const Plan used = Size(kind, limits, operators);
  // Only a quota and the room may rise, to what one session needs on this kind of server.
  operators.server_room =
      std::max(operators.server_room, limits.server_costs.Session(kind, kMinBuffer));
  operators.session_quota =
      std::max(operators.session_quota, limits.server_costs.Session(kind, used.buffer_bytes));
  RC_ASSERT(IsWithin(used, operators));
  if (!limits.table_load) RC_ASSERT(used.threads == alone.threads);
}

RC_GTEST_PROP(Size, ShrinkingReachesTheSmallestPlanStepByStep, ()) {
  const JobKind kind = AnyKind();
  Limits limits = AnyLimits();
  for (Plan plan = AnyPlan(kind, limits); !IsSmallest(plan);) {
    const Plan next = Size(kind, limits, Shrink(plan));
    RC_ASSERT(IsWithin(next, plan));
    RC_ASSERT(next.threads < plan.threads || next.buffer_bytes < plan.buffer_bytes);
    plan = next;
  }
}

RC_GTEST_PROP(Size, ARefusalNamesALimitThatWouldDo, ()) {
  const JobKind kind = AnyKind();
  Limits limits = AnyLimits();
  AnyPlan(kind, limits);
  std::optional<Bytes>& limit = Between(0, 1) == 1 ? limits.job_memory : limits.server_memory;
  limit = Between(0, 20 * kMiB);
  std::string message;
  try {
    Size(kind, limits);
  } catch (const Error& error) {
    message = error.what();
  }
  std::smatch named;
  RC_ASSERT(std::regex_search(message, named, std::regex(R"(at least (\w+))")));
  limit = ParseBytes(named.str(1));
  RC_ASSERT(TrySize(kind, limits).has_value());
  *limit -= kMiB;
  if (&limit == &limits.job_memory) RC_ASSERT(!TrySize(kind, limits).has_value());
}

TEST(Size, AServerWithNoRoomGetsOneGentleSessionAndIsToldWhy) {
  const Plan plan = Size(
      JobKind::kDump,
      {.server_memory = 2 * kGiB, .server_baseline = 2153 * kMiB, .server_least = 1300 * kMiB});
  EXPECT_TRUE(IsSmallest(plan));
  EXPECT_EQ(plan.limited_by, LimitedBy::kServerMemory);
  EXPECT_THAT(plan.explanation, HasSubstr("one small statement at a time"));
}

TEST(Size, TheContainersMeasuredUseNarrowsAndNeverRefuses) {
  const auto threads = [](Bytes use) {
    return Size(JobKind::kDump, {.server_memory = kGiB, .server_use = use}).threads;
  };
  EXPECT_EQ(threads(0), 8);
  EXPECT_EQ(threads(kGiB - 40 * kMiB), 3);
  EXPECT_EQ(threads(2 * kGiB), 1);
}

TEST(Size, EachSessionPaysForTheTablesThatItKeepsOpen) {
  Limits limits{.server_memory = 1100 * kMiB, .server_measured = false};
  limits.table_load = {.once = 200 * kMiB, .per_session = 150 * kMiB};
  const Plan plan = Size(JobKind::kImport, limits);
  EXPECT_EQ(plan.threads, 4);
  EXPECT_THAT(plan.explanation, HasSubstr("150 MiB of open tables each"));
  EXPECT_THAT(plan.explanation, HasSubstr("cannot be read"));
}

TEST(Size, SaysWhichLimitDecided) {
  struct Case {
    Limits limits;
    int threads;
    LimitedBy limited_by;
    const char* phrase;
  };
  const std::vector<Case> cases = {
      {{.max_threads = 20}, 4, LimitedBy::kServerMemoryUnknown, "unknown"},
      {{.server_memory = kGiB}, 8, LimitedBy::kDefault, "set threads"},
      {{.server_memory = kGiB, .max_threads = 3}, 3, LimitedBy::kThreads, "ceiling"},
      {{.job_millicores = 500, .server_memory = kGiB}, 2, LimitedBy::kJobCpu, "0.5 CPU"},
      {{.job_memory = 48 * kMiB, .server_memory = kGiB}, 4, LimitedBy::kJobMemory, "48 MiB"},
      {{.server_memory = 640 * kMiB, .server_baseline = 600 * kMiB},
       3,
       LimitedBy::kServerMemory,
       "640 MiB"},
  };
  for (const Case& expected : cases) {
    const Plan plan = Size(JobKind::kDump, expected.limits);
    EXPECT_EQ(plan.threads, expected.threads) << plan.explanation;
    EXPECT_EQ(plan.limited_by, expected.limited_by) << plan.explanation;
    EXPECT_THAT(plan.explanation, HasSubstr(expected.phrase));
  }
}

TEST(WidestWholeRow, TakesOnlyMemoryThatThePlanLeaves) {
  const Plan plan{.threads = 2, .buffer_bytes = kMiB};
  EXPECT_EQ(WidestWholeRow(plan, {.job_memory = 40 * kMiB}), kMiB);
  EXPECT_EQ(WidestWholeRow(plan, {.job_memory = 60 * kMiB}), 3 * kMiB);
  EXPECT_EQ(WidestWholeRow(plan, {.job_memory = kGiB}), 8 * kMiB);
}

TEST(DecideRetry, ShrinksAfterAKillAndKeepsThatPlan) {
  const Plan first = Size(JobKind::kDump, {.server_memory = kGiB});
  std::vector<AttemptRecord> history = {{first, Outcome::kServerLost}};
  EXPECT_TRUE(DecideRetry(history, 6).retry);
  EXPECT_FALSE(DecideRetry(history, 6).ceiling);

  history.push_back({first, Outcome::kJobOomKilled});
  const Plan second =
      Size(JobKind::kDump, {.server_memory = kGiB}, DecideRetry(history, 6).ceiling);
  EXPECT_EQ(second.threads, 4);
  EXPECT_EQ(second.limited_by, LimitedBy::kEarlierAttempt);

  history.push_back({second, Outcome::kDisrupted});
  EXPECT_EQ(DecideRetry(history, 6).ceiling, Shrink(first));
}

TEST(DecideRetry, KnowsWhenToStop) {
  const Plan large = Size(JobKind::kDump, {});
  const Plan smallest{.threads = 1, .buffer_bytes = kMinBuffer};
  const auto why_not = [](const std::vector<AttemptRecord>& history, int max_attempts = 6) {
    const RetryDecision step = DecideRetry(history, max_attempts);
    return step.retry ? "retry" : step.message;
  };
  EXPECT_EQ(why_not({{large, Outcome::kFailed}}), "");
  EXPECT_EQ(why_not({{large, Outcome::kServerOomKilled}}), "retry");
  EXPECT_EQ(why_not({{smallest, Outcome::kDisrupted}}), "retry");
  EXPECT_THAT(why_not({{large, Outcome::kServerOomKilled},
                       {large, Outcome::kDisrupted},
                       {large, Outcome::kServerOomKilled}}),
              HasSubstr("second time"));
  EXPECT_THAT(why_not({{smallest, Outcome::kServerOomKilled}}), HasSubstr("smallest plan"));
  EXPECT_THAT(why_not({{smallest, Outcome::kJobOomKilled}}), HasSubstr("raise its memory limit"));
  EXPECT_EQ(why_not({{large, Outcome::kServerLost}}, 1), "gave up after 1 attempt");
}

TEST(Quantity, ReadsWhatKubernetesDoes) {
  EXPECT_EQ(ParseBytes("1.5Gi"), 1536 * kMiB);
  EXPECT_EQ(ParseBytes("400m"), 1);
  EXPECT_EQ(ParseBytes("1E3"), 1000);
  EXPECT_EQ(ParseBytes("1E"), 1'000'000'000'000'000'000);
  EXPECT_EQ(ParseBytes("+.5k"), 500);
  EXPECT_EQ(ParseMillicores("2"), 2000);
  EXPECT_EQ(ParseMillicores("0.0001"), 1);
  for (const char* bad :
       {"", "Mi", "1K", "1MB", "1gi", "-1", "1..2", "8Ei", "1e99", "1 Mi", "1e"}) {
    EXPECT_EQ(ParseBytes(bad), std::nullopt) << bad;
  }
}

RC_GTEST_PROP(Quantity, FormatsExactly, ()) {
  const Bytes bytes = Between(0, 5000) << Between(0, 45);
  RC_ASSERT(ParseBytes(FormatQuantity(bytes)).value() == bytes);
}

TEST(Duration, HasWholeUnitsInOrder) {
  EXPECT_EQ(ParseDuration("1h30m"), std::chrono::seconds(5400));
  EXPECT_EQ(FormatDuration(std::chrono::seconds(3601)), "1h1s");
  for (const char* bad : {"", "90", "m", "1s1h", "1.5h", "5ms"})
    EXPECT_EQ(ParseDuration(bad), std::nullopt) << bad;
}

}  // namespace
}  // namespace headroom
