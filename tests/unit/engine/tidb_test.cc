#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "engine/extract/chunks/closed_ranges.h"
#include "engine/sql/dialect/tidb/definition.h"
#include "engine/sql/dialect/tidb/sample.h"
#include "engine/sql/dialect/tidb/settings.h"
#include "engine/sql/dialect/tidb/status_port.h"
#include "engine/sql/server.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::tidb {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

Facts Old() {
  return {.release = "v5.5.0-alpha",
          .variables = {{"tidb_enable_chunk_rpc", "ON"},
                        {"tidb_distsql_scan_concurrency", "15"},
                        {"tidb_index_serial_scan_concurrency", "1"},
                        {"tidb_max_chunk_size", "1024"},
                        {"tidb_persist_analyze_options", "ON"},
                        {"tidb_txn_mode", ""}}};
}

Facts Current() {
  Facts facts = Old();
  facts.release = "v8.5.0";
  facts.variables.insert({{"tidb_mem_quota_analyze", "-1"},
                          {"tidb_analyze_distsql_scan_concurrency", "4"},
                          {"tidb_txn_entry_size_limit", "0"}});
  return facts;
}

TEST(TidbSettings, ChunkRpcIsOffOnlyOnBuildsThatLeak) {
  for (const auto& [release, leaks] :
       std::vector<std::pair<std::string, bool>>{{"v5.4.0", true},
                                                 {"v5.4.1", false},
                                                 {"5.4.3", false},
                                                 {"v5.5.0-alpha-12-gabc", true},
                                                 {"v6.0.0-alpha", true},
                                                 {"v6.0.0", false},
                                                 {"None", true}}) {
    Facts facts = Old();
    facts.release = release;
    EXPECT_EQ(LeaksThroughChunkRpc(facts), leaks) << release;
  }
  Facts unnamed = Current();
  unnamed.release = "None";
  EXPECT_FALSE(LeaksThroughChunkRpc(unnamed));
}

TEST(TidbSettings, FollowThePlanAndNameOnlyWhatTheServerHas) {
  const Plan plan{.buffer_bytes = 256 * kKiB};
  EXPECT_EQ(SettingsFor(Old(), plan), (SessionVariables{{"tidb_distsql_scan_concurrency", "1"},
                                                        {"tidb_enable_chunk_rpc", "OFF"},
                                                        {"tidb_index_serial_scan_concurrency", "1"},
                                                        {"tidb_max_chunk_size", "256"}}));
  EXPECT_EQ(SettingsFor(Current(), plan),
            (SessionVariables{{"tidb_analyze_distsql_scan_concurrency", "1"},
                              {"tidb_distsql_scan_concurrency", "1"},
                              {"tidb_max_chunk_size", "256"}}));
  EXPECT_THAT(FixedSettings(Old()), testing::Contains("tidb_txn_mode = 'pessimistic'"));
}

TEST(TidbSettings, AUserMayNotChangeTheInstanceOrTheTransactions) {
  for (const char* name :
       {"tidb_server_memory_limit", "TIDB_General_Log", "tidb_txn_mode", "tidb_snapshot"}) {
    EXPECT_THAT([&] { CheckSessionVariables({{name, "1"}}); }, Fails(Reason::kInvalidSpec, name));
  }
  CheckSessionVariables({{"tidb_enable_chunk_rpc", "0"}});
}

TEST(TidbTraits, TakeTheLimitsThatTheServerStates) {
  Facts facts = Current();
  facts.guard = 800 * kMiB;
  EXPECT_EQ(TraitsOf(facts).own_limit, 1000 * kMiB);
  EXPECT_EQ(TraitsOf(facts).largest_row, 6 * kMiB);
  facts.variables["tidb_txn_entry_size_limit"] = "9000000";
  EXPECT_EQ(TraitsOf(facts).largest_row, 9'000'000);
}

TEST(TidbErrors, AreSortedByCodeAndForTheCatchAllByText) {
  EXPECT_EQ(SqlError(1105, "Out Of Memory Quota![conn_id=5]").reason(), Reason::kQuotaExceeded);
  EXPECT_EQ(SqlError(1105, "pessimistic lock retry limit reached").reason(), Reason::kLockTimeout);
  EXPECT_EQ(SqlError(1105, "lock wait timeout").reason(), Reason::kLockTimeout);
  EXPECT_EQ(SqlError(1105, "something else").reason(), Reason::kSqlFailed);
  EXPECT_EQ(SqlError(8004, "").reason(), Reason::kQuotaExceeded);
  EXPECT_EQ(SqlError(9006, "").reason(), Reason::kSnapshotGone);
  EXPECT_TRUE(SqlError(9007, "").is_transient());
  EXPECT_FALSE(SqlError(8025, "").is_transient());
}

AnalyzeSteps Sample(const Population& population, const AnalyzeRequest& request,
                    const Facts& facts = Old()) {
  return PlanSample(facts, {"d", "t"}, population, request);
}

constexpr Population kBroad{.columns = 101, .size = {120'000, 192'000'000}};

TEST(TidbSample, FitsTheMemoryWhateverTheStoredCountSays) {
  for (const int64_t stored : {0, 120'000}) {
    Population population = kBroad;
    population.stored_rows = stored;
    const AnalyzeSteps steps = Sample(population, {.memory = 500 * kMiB});
    EXPECT_THAT(steps.statements, ElementsAre("ANALYZE TABLE `d`.`t` WITH 8800 SAMPLES"));
    EXPECT_THAT(steps.lasting, HasSubstr("d.t keeps"));
  }
}

TEST(TidbSample, LeavesNoOptionWhereNoneIsNeeded) {
  const AnalyzeRequest roomy{.memory = 1 * kGiB};
  EXPECT_EQ(Sample({.columns = 101, .size = {900, 9000}}, roomy).lasting, "");
  Population narrow{.columns = 3, .size = {1'000'000'000, 0}, .stored_rows = 900'000'000};
  EXPECT_THAT(Sample(narrow, roomy).statements, ElementsAre("ANALYZE TABLE `d`.`t`"));
  narrow.stored_rows = 1000;
  EXPECT_THAT(Sample(narrow, roomy).statements,
              ElementsAre("ANALYZE TABLE `d`.`t` WITH 100000 SAMPLES"));
}

TEST(TidbSample, BeforeALoadOnlyBoundsATableThatWillNeedIt) {
  const AnalyzeRequest request{.memory = 500 * kMiB, .coming = kBroad.size};
  EXPECT_EQ(Sample(kBroad, request).statements.size(), 1U);
  EXPECT_TRUE(Sample({.columns = 2, .size = {120'000, 0}}, request).statements.empty());
  EXPECT_TRUE(Sample({.columns = 2, .size = {999, kGiB}}, request).statements.empty());
  EXPECT_FALSE(Sample({.columns = 2, .size = {1000, kGiB}}, request).statements.empty());
}

TEST(TidbSample, CoversAllColumnsWhereTheDefaultIsPredicateColumns) {
  Facts facts = Current();
  facts.variables["tidb_analyze_column_options"] = "PREDICATE";
  Population small{.columns = 2, .size = {10, 0}};
  EXPECT_THAT(Sample(small, {.memory = kGiB}, facts).statements,
              ElementsAre("ANALYZE TABLE `d`.`t` ALL COLUMNS"));
  small.has_column_choice = true;
  EXPECT_THAT(Sample(small, {.memory = kGiB}, facts).statements,
              ElementsAre("ANALYZE TABLE `d`.`t`"));
}

TEST(TidbSample, StoresAListOfColumnsEvenWhereAllTheirRowsFit) {
  const Population narrow{.columns = 2, .size = {5000, 0}, .only_columns = {"id", "a`b"}};
  const AnalyzeSteps steps = Sample(narrow, {.memory = kGiB, .coming = narrow.size});
  EXPECT_THAT(steps.statements, ElementsAre("ANALYZE TABLE `d`.`t` COLUMNS `id`,`a``b`"));
  EXPECT_THAT(steps.lasting, HasSubstr("d.t keeps"));
}

RC_GTEST_PROP(TidbSample, PassesItsMemoryOnlyToBeUsefulAndThenNamesWhatWouldDo, ()) {
  const auto between = [](int64_t least, int64_t most) {
    return *rc::gen::resize(100, rc::gen::inRange(least, most));
  };
  const int64_t rows = between(0, int64_t{1} << between(1, 34));
  const Population population{
      between(1, 1000), {rows, rows * between(0, 9000)}, between(0, 2 * rows + 1)};
  const Bytes memory = between(1, int64_t{1} << between(20, 35));
  const Bytes cost = Sample(population, {.memory = memory}).cost;
  if (cost <= memory) return;
  RC_ASSERT(cost <= kLeastUsefulSample * SampleRowCost(population.columns, population.size));
  RC_ASSERT(Sample(population, {.memory = cost}).cost <= cost);
}

std::string Metrics(int start, const char* resident, const char* heap) {
  return fmt::format(
      "# HELP x\ngo_memstats_heap_inuse_bytes {}\nprocess_resident_memory_bytes {}\n"
      "process_start_time_seconds 1.7e+0{}\n",
      heap, resident, start);
}

TEST(InstanceMemory, IsTheWorstOfTheInstancesSeenLately) {
  InstanceMemory memory;
  const InstanceMemory::Clock::time_point start;
  memory.Add("<html>", start);
  EXPECT_FALSE(memory.Worst(start));
  memory.Add(Metrics(1, "9e+08", "5e+08"), start);
  memory.Add(Metrics(2, "1.5e+08", "3e+08"), start + 1s);
  EXPECT_EQ(memory.Worst(start + 1s), 500'000'000 + kOutsideHeap);
  memory.Add(Metrics(2, "1.6e+08", "3e+08"), start + 20s);
  EXPECT_EQ(memory.Worst(start + 20s), 160'000'000);
  EXPECT_FALSE(memory.Worst(start + 31s));
}

TEST(IntegerKeys, ReachBothEndsOfEitherSign) {
  EXPECT_EQ(IntegerDistance("-9223372036854775808", "9223372036854775807"), UINT64_MAX);
  EXPECT_EQ(IntegerDistance("-2", "0005"), 7U);
  EXPECT_EQ(IntegerPlus("-9223372036854775808", 8), "-9223372036854775800");
  EXPECT_EQ(IntegerPlus("-3", 8), "5");
  EXPECT_EQ(IntegerPlus("18446744073709551610", 5), "18446744073709551615");
  EXPECT_FALSE(IntegerPlus("18446744073709551610", 6));
}

TEST(EscapeBackslashes, DoublesOnlyThoseThatWerePrintedBare) {
  EXPECT_EQ(
      tidb::EscapeBackslashes(
          R"x(`a\` enum('b\s','\','c\nd') DEFAULT 'b\s' COMMENT 'x\\y', `g` int AS ('\_')) COMMENT='\t\n')x"),
      R"x(`a\` enum('b\\s','\\','c\nd') DEFAULT 'b\\s' COMMENT 'x\\y', `g` int AS ('\_')) COMMENT='\\t\\n')x");
}

}  // namespace
}  // namespace headroom::tidb
