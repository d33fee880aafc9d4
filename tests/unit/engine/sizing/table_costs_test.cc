#include "engine/sizing/table_costs.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "engine/sizing/cache_sweep.h"
#include "engine/sizing/json_cost.h"
#include "engine/sql/syntax/table_parts.h"

namespace headroom {
namespace {

TableShape Shape(std::string_view create) { return ShapeOf(SplitTable(Tokenize(create)), 1000); }

TEST(ShapeOf, CountsWhatADefinitionHolds) {
  EXPECT_EQ(
      Shape("CREATE TABLE `t` (`id` int, `s` varchar(10), `b` binary(3), `e` enum('a','b'), "
            "`g` int GENERATED ALWAYS AS ((`id` + 1)), PRIMARY KEY (`id`), KEY `k` (`s`,`b`), "
            "FULLTEXT KEY `f` (`s`), CONSTRAINT `c` CHECK ((`id` > 0))) ENGINE=InnoDB"),
      (TableShape{.columns = 5,
                  .index_parts = 4,
                  .record_bytes = 43,
                  .member_bytes = 16,
                  .expression_bytes = 27,
                  .fulltext_indexes = 1,
                  .added_bytes = 1000}));
}

TEST(ShapeOf, CountsPartitionsHoweverTheyAreWritten) {
  const auto partitions = [](const std::string& by) {
    return Shape("CREATE TABLE t (a int) /*!50100 PARTITION BY " + by + " */").partitions;
  };
  EXPECT_EQ(partitions("HASH (a) PARTITIONS 300"), 300);
  EXPECT_EQ(partitions("LIST (a) (PARTITION p VALUES IN (1), PARTITION q VALUES IN (2))"), 2);
  EXPECT_EQ(partitions("LIST (a) SUBPARTITION BY KEY (a) SUBPARTITIONS 3 (PARTITION p VALUES IN "
                       "(1), PARTITION q VALUES IN (2))"),
            6);
  EXPECT_EQ(Shape("CREATE TABLE t (a int)").partitions, 0);
}

// The figures are the growth of MySQL 8.4 for each table that a first and a second session opened.
TEST(OpenCost, CoversWhatWasMeasured) {
  struct Case {
    TableShape shape;
    Bytes first;
    Bytes second;
  };
  for (const Case& measured : std::vector<Case>{
           {{.columns = 1000, .index_parts = 1}, 3034 * kKiB, 527 * kKiB},
           {{.columns = 61, .index_parts = 1, .trigger_bytes = 5250}, 1556 * kKiB, 1471 * kKiB},
           {{.columns = 65, .index_parts = 241}, 590 * kKiB, 64 * kKiB},
           {{.columns = 21, .index_parts = 2, .partitions = 200}, 2858 * kKiB, 77 * kKiB}}) {
    EXPECT_GE(OpenCost(measured.shape), measured.first);
    EXPECT_LE(OpenCost(measured.shape), 2 * measured.first);
    EXPECT_GE(HandleCost(measured.shape), measured.second);
  }
}

TEST(LoadOf, FillsEachCacheWithTheCostliestTables) {
  const TableShape light{.columns = 1};
  const TableShape heavy{.columns = 1000};
  const std::vector<TableShape> shapes = {light, heavy, light, heavy};
  const TableLoad load =
      LoadOf(shapes, {.definitions = 3, .first_session = 2, .per_session = 1}, true);
  EXPECT_EQ(load.once, 2 * OpenCost(heavy) + DefinitionCost(light));
  EXPECT_EQ(load.per_session, HandleCost(heavy));
  EXPECT_EQ(load.all_open, 2 * (HandleCost(heavy) + HandleCost(light)));
}

TEST(LoadOf, ChargesASharedCacheTwiceIfItMayOverflow) {
  const TableShape shape{.columns = 100};
  const TableCaches caches{.first_session = 8, .per_session = 1, .shared = true};
  const TableLoad few = LoadOf(std::vector(3, shape), caches, true);
  EXPECT_EQ(few.once, 3 * OpenCost(shape));
  EXPECT_EQ(WithSurcharge(few, kMiB, 3, caches).once, few.once + 3 * kMiB);
  const TableLoad many = LoadOf(std::vector(10, shape), caches, true);
  EXPECT_EQ(many.once, 10 * DefinitionCost(shape) + 16 * HandleCost(shape));
  EXPECT_EQ(WithSurcharge(many, kMiB, 10, caches).once, many.once + 16 * kMiB);
}

// Returns after how many tables of this shape the first sweep is due, or 0 if none is.
int TablesPerSweep(int64_t entries, const TableShape& shape, int64_t count = 10'000) {
  CacheSweep sweep(entries);
  const Bytes full = std::min(entries, count) * HandleCost(shape);
  for (int tables = 1; tables <= count; ++tables) {
    if (sweep.IsDueAfter(shape, full)) return tables;
  }
  return 0;
}

TEST(CacheSweep, IsDueOnlyWhenItFreesMoreThanItTakes) {
  const TableShape audited{.columns = 60, .trigger_bytes = 5400};
  EXPECT_EQ(TablesPerSweep(25, audited), 3);
  EXPECT_EQ(TablesPerSweep(250, audited), 13);
  EXPECT_EQ(TablesPerSweep(250, audited, 20), 0);
  EXPECT_EQ(TablesPerSweep(250, {.columns = 30}), 0);
  EXPECT_EQ(TablesPerSweep(2, audited), 0);
}

TEST(CacheSweep, GuessesOnlyInASmallCache) {
  for (const TableShape& unknown :
       {TableShape{}, TableShape{.columns = 9, .hides_triggers = true}}) {
    EXPECT_EQ(TablesPerSweep(25, unknown), 4);
    EXPECT_EQ(TablesPerSweep(250, unknown), 0);
  }
}

TEST(LoadOf, ChargesForHiddenTriggersUnlessMemoryIsMeasured) {
  const std::vector<TableShape> shapes = {{.columns = 60, .hides_triggers = true}};
  EXPECT_GT(LoadOf(shapes, {}, false).per_session, 1471 * kKiB);
  EXPECT_LT(LoadOf(shapes, {}, true).per_session, 100 * kKiB);
}

Bytes CostOf(std::string_view text) {
  JsonCost json;
  for (const char& c : text) json.Add({&c, 1});
  return json.Total();
}

TEST(JsonCost, FollowsTheStructureAndNotWhatStringsHold) {
  EXPECT_GT(CostOf(R"([{"a": 1, "b": "x"}, {"a": 2, "b": "y"}])"), 25 * 40);
  const std::string_view string = R"("[{\"a\": 1, \"b\": \"x\"}, \\")";
  EXPECT_EQ(CostOf(string), 4 * std::ssize(string));
}

TEST(JsonCost, ReadsEscapedLiteralsAndExtendsToTheRest) {
  JsonCost json;
  json.AddLiterals(R"([\"a,b\",1])");
  EXPECT_EQ(json.Total(), CostOf(R"(["a,b",1])") + 2 * 4);
  EXPECT_NEAR(static_cast<double>(json.Total(9 * json.seen())),
              static_cast<double>(10 * json.Total()), 100);
}

}  // namespace
}  // namespace headroom
