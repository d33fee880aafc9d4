#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <numeric>

#include "engine/extract/spread/share.h"
#include "engine/sizing/retry.h"
#include "engine/sizing/shard_balance.h"
#include "tests/unit/engine/generators.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

RC_GTEST_PROP(AssignToShards, LeavesNoShardMoreThanOneUnitAboveTheMean, ()) {
  const auto shards = static_cast<int>(Between(1, 20));
  std::vector<Bytes> units(Between(1, 200));
  for (Bytes& unit : units) unit = Between(1, 1000) * Between(1, 1000);
  const std::vector<int> assigned = AssignToShards(units, shards);
  std::vector<Bytes> loads(shards);
  for (size_t i = 0; i < units.size(); ++i) loads.at(assigned[i]) += units[i];
  RC_ASSERT(std::ranges::max(loads) <=
            std::reduce(units.begin(), units.end()) / shards + std::ranges::max(units));
}

RC_GTEST_PROP(CutEvenly, CoversTheSpanWithAdjoiningRangesInOrder, ()) {
  const int64_t low = Between(-1'000'000'000'000, 1000);
  const int64_t high = low + Between(0, 1) * Between(0, 1'000'000'000'000) + Between(0, 20);
  const Span span{Between(0, 1) == 0 ? Key() : Key{std::to_string(low)}, {}, "p"};
  const auto parts =
      CutEvenly({span, Between(0, 5000)}, std::to_string(low), std::to_string(high), 100);
  RC_ASSERT(parts.front().span.after == span.after);
  RC_ASSERT(parts.back().span.through.empty());
  int64_t end = low;
  for (size_t i = 1; i < parts.size(); ++i) {
    RC_ASSERT(parts[i].span.after == parts[i - 1].span.through);
    const int64_t next = std::stoll(parts[i].span.after.at(0));
    RC_ASSERT(std::exchange(end, next) < next);
    RC_ASSERT(next < high);
  }
}

Limits AnySpreadLimits() {
  return {.job_memory = Between(64, 1024) * kMiB,
          .server_memory = Between(150, 1500) * Between(1, 10) * kMiB,
          .max_pods = static_cast<int>(Between(2, 64))};
}

RC_GTEST_PROP(SpreadPlan, StaysWithinTheRoomOfOneJob, ()) {
  Limits limits = AnySpreadLimits();
  const Plan plan = Size(JobKind::kImport, limits);
  RC_ASSERT(plan.pods <= limits.max_pods);
  RC_ASSERT((plan.pods < limits.max_pods) == (plan.pods_limited_by == LimitedBy::kServerMemory));
  RC_ASSERT(plan.threads * plan.session_quota <= plan.server_room);
  // A shard, which starts from that plan, comes to the same.
  limits.max_pods = plan.pods;
  const Plan own = Size(JobKind::kImport, limits, plan);
  RC_ASSERT(std::tie(own.pods, own.threads, own.server_room) ==
            std::tie(plan.pods, plan.threads, plan.server_room));
  limits.max_pods = 1;
  RC_ASSERT(plan.WholeRoom() <= Size(JobKind::kImport, limits).server_room);
}

RC_GTEST_PROP(SpreadPlan, AKillOfTheServerHalvesTheSessionsAndOneOfAPodKeepsThePods, ()) {
  const Limits limits = AnySpreadLimits();
  const Plan plan = Size(JobKind::kDump, limits);
  const auto after = [&](Outcome outcome) {
    return Size(JobKind::kDump, limits,
                DecideRetry(std::vector<AttemptRecord>{{plan, outcome}}, 6).ceiling);
  };
  RC_ASSERT(after(Outcome::kServerOomKilled).Sessions() <= std::max(1, plan.Sessions() / 2));
  RC_ASSERT(after(Outcome::kJobOomKilled).pods == plan.pods);
  RC_ASSERT(after(Outcome::kJobOomKilled).threads <= std::max(1, plan.threads / 2));
}

TEST(SpreadPlan, GrowsWithInstancesButGivesNoPodMoreThanOneHas) {
  Limits limits{.server_memory = 1124 * kMiB, .max_pods = 4};
  EXPECT_EQ(Size(JobKind::kDump, limits).WholeRoom(), 768 * kMiB);
  limits.server_instances = 3;
  EXPECT_EQ(Size(JobKind::kDump, limits).WholeRoom(), 2 * 768 * kMiB);
  limits.free_connections = 4;
  EXPECT_EQ(Size(JobKind::kDump, limits).WholeRoom(), 768 * kMiB);
}

TEST(SpreadPlan, HasNoMorePodsThanCanListTheTablesAtOnce) {
  const Limits limits{.server_memory = 1124 * kMiB, .max_pods = 30, .tables = 100'000};
  EXPECT_EQ(Size(JobKind::kDump, limits).pods, 30);
  EXPECT_EQ(Size(JobKind::kImport, limits).pods, 9);
}

TEST(Share, HoldsAllThatAShardNeedsOfATable) {
  Column text = DescribeColumn("s", "enum", 8, "latin1");
  text.members = 3;
  text.nullable = text.converted = text.warns_on_empty = true;
  const Column key = DescribeColumn("k", "int", 0, "");
  const std::vector<Table> tables = {{.name = {"d", "t"},
                                      .estimated_rows = 1000,
                                      .estimated_bytes = kMiB,
                                      .columns = {key, text},
                                      .key = {key},
                                      .key_index = "PRIMARY",
                                      .partitions = {"p"}}};
  std::vector<DumpedTable> dumped(1);
  const TableWork work{tables, dumped, {{true, SpansOf(tables[0]), 7}}};
  const auto parts = CutEvenly({SpansOf(tables[0])[0], kMiB}, "0", "1000", kMiB / 4);
  const TemporaryFolder folder;
  const auto storage = OpenStorage(folder.path());
  WriteShares(*storage, {{"2026-01-31T08:00:00Z", "42"}}, work, AssignUnits(work, {{0, parts}}, 2));

  const Share share = ReadShare(*storage, {1, 2}, kMiB);
  EXPECT_EQ(share.head.journal.timestamp, "42");
  const Table& table = share.tables.at(0);
  EXPECT_EQ(std::tie(table.columns, table.key, table.key_index, table.partitions),
            std::tie(tables[0].columns, tables[0].key, tables[0].key_index, tables[0].partitions));
  EXPECT_EQ(table.estimated_bytes, kMiB / 2);
  EXPECT_THAT(share.progress.at(0).pending, testing::ElementsAre(parts[1].span, parts[3].span));
  EXPECT_EQ(share.progress[0].chunks, 7);
  EXPECT_NE(share.progress[0].reports_done,
            ReadShare(*storage, {0, 2}, kMiB).progress.at(0).reports_done);
}

}  // namespace
}  // namespace headroom
