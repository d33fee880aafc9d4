#include <gmock/gmock.h>

#include "engine/load/plan/creation_pace.h"
#include "engine/load/plan/index_choice.h"
#include "engine/load/plan/json_decimals.h"
#include "engine/load/plan/load_order.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Table Described() {
  Table table{.columns = {DescribeColumn("id", "int", 0, ""), DescribeColumn("a", "int", 0, ""),
                          DescribeColumn("b,", "varchar", 400, "utf8mb4")}};
  table.key = {table.columns[0]};
  return table;
}

std::vector<std::string> Deferrable(const std::string& items, const DeferralRules& rules = {},
                                    const std::string& engine = "InnoDB",
                                    const std::string& key = "PRIMARY KEY (`id`)") {
  const std::string create =
      fmt::format("CREATE TABLE `t` (`id` int, {},\n  {}\n) ENGINE={}", key, items, engine);
  const SecondaryKeys keys = DeferrableKeys(create, Described(), rules);
  std::vector<std::string> definitions;
  for (const auto* kind : {&keys.indexes, &keys.foreign_keys})
    std::ranges::transform(*kind, std::back_inserter(definitions), &Index::definition);
  return definitions;
}

TEST(DeferrableKeys, TakeUniqueOnesOnlyBesideAPrimaryKey) {
  const std::string unique = "UNIQUE KEY `u` (`a`)";
  EXPECT_THAT(Deferrable(unique, {.takes_unique = true}), ElementsAre(unique));
  EXPECT_THAT(Deferrable(unique, {.takes_unique = true}, "InnoDB", "`x` int"), IsEmpty());
}

TEST(DeferrableKeys, TakeTheTablesOwnForeignKeysAlongAndLeaveWhatOthersNeed) {
  const std::string a = "KEY `a` (`a`)";
  const std::string b = "KEY `b` (`b,`)";
  const std::string foreign = "CONSTRAINT `c` FOREIGN KEY (`a`) REFERENCES `p` (`id`)";
  const std::string items = fmt::format("{}, {}, {}", a, b, foreign);
  EXPECT_THAT(Deferrable(items), ElementsAre(a, b, foreign));
  EXPECT_THAT(Deferrable(items, {.referenced = {"a"}}), ElementsAre(b));
}

TEST(GroupToFit, KeepsTheOrderAndLosesNoIndex) {
  const std::vector<Index> indexes = {{"a"}, {"b"}, {"huge"}, {"c"}};
  std::string groups;
  for (const std::vector<Index>& group : GroupToFit(indexes, [](const std::vector<Index>& some) {
         return std::ranges::count(some, "huge", &Index::name) == 0;
       })) {
    for (const Index& index : group) groups += index.name + " ";
    groups += "| ";
  }
  EXPECT_EQ(groups, "a b | huge | c | ");
}

std::string DecimalsIn(std::string_view json, Bytes room = kMostDecimalBytes) {
  JsonDecimals decimals;
  for (const char& c : json) decimals.Add({&c, 1});
  decimals.End();
  std::string arguments = decimals.Arguments(room);
  EXPECT_TRUE(arguments.empty() || MayHoldDecimals(json)) << json;
  return arguments;
}

TEST(JsonDecimals, AreTheNumbersThatNoDoublePrintsAs) {
  EXPECT_EQ(DecimalsIn(R"([1, 2.5, 100.0, 1e22, "1e300", "1.50", true, false])"), "");
  EXPECT_EQ(DecimalsIn("[18446744073709551615, -9223372036854775808, 0.000012345678901234]"), "");
  EXPECT_EQ(DecimalsIn("18446744073709551616"), ",_utf8mb4'$',18446744073709551616");
  EXPECT_EQ(DecimalsIn(R"({"a": {}, "b": [[], "]", {"c,": -0.10000000000000000001}]})"),
            R"(,_utf8mb4'$."b"[2]."c,"',-0.10000000000000000001)");
}

TEST(JsonDecimals, IncludeTheDoublesThatMysqlMisreads) {
  EXPECT_EQ(DecimalsIn("[32.53456548759963, 93.21874718936273]"),
            ",_utf8mb4'$[1]',93.21874718936273e0");
  EXPECT_EQ(DecimalsIn("[1e-320]"), ",_utf8mb4'$[0]',1e-320");
}

TEST(JsonDecimals, GiveUpZerosBeforeDigits) {
  constexpr std::string_view kJson = "[1.50, 12345678901234567.891]";
  EXPECT_EQ(DecimalsIn(kJson), ",_utf8mb4'$[1]',12345678901234567.891,_utf8mb4'$[0]',1.50");
  EXPECT_EQ(DecimalsIn(kJson, 40), ",_utf8mb4'$[1]',12345678901234567.891");
}

TEST(DeferrableKeys, AreThePlainOnesAtTheEnd) {
  const std::string a = "KEY `a` (`a` DESC,`b,`(4)) COMMENT ', KEY (x)' /*!80000 INVISIBLE */";
  const std::string b = "KEY `b` (`b,`)";
  EXPECT_THAT(Deferrable("UNIQUE KEY `u` (`a`),\n  " + a + ",\n  " + b), ElementsAre(a, b));
  EXPECT_THAT(Deferrable(b + ",\n  " + a), ElementsAre(b, a));
  for (const char* stays : {"KEY `f` ((`a` + 1))", "KEY `g` (`a`,`generated`)",
                            "FULLTEXT KEY `t` (`b,`)", "SPATIAL KEY `s` (`a`)"}) {
    EXPECT_THAT(Deferrable(fmt::format("{}, {}, {}", a, stays, b)), ElementsAre(b)) << stays;
    EXPECT_THAT(Deferrable(fmt::format("{}, {}", a, stays)), IsEmpty()) << stays;
  }
  EXPECT_THAT(Deferrable(b, {}, "ROCKSDB"), IsEmpty());
}

TEST(IndexBuildCost, FollowsTheColumnsUpToTheTablesSize) {
  const auto indexes = KeysIn("(KEY `a` (`a`), KEY `b` (`b,`))").indexes;
  ASSERT_EQ(indexes.size(), 2);
  const auto cost = [](const Index& index, Bytes table_bytes) {
    return IndexBuildCost(SizesOf({index}, Described()), 1000, table_bytes, {});
  };
  EXPECT_EQ(cost(indexes[0], kMiB), 2 * 1000 * (4 + 8 + 8));
  EXPECT_EQ(cost(indexes[1], kMiB), 2 * 1000 * (4 + 8 + 400));
  EXPECT_EQ(cost(indexes[1], 30'000), 2 * 1000 * (4 + 8 + 30));
}

AddedIndexes Added(std::string_view statement) {
  const Tokens tokens = Tokenize(statement);
  return IndexesAddedBy(tokens, std::ranges::find(tokens, "d", &Token::text) - tokens.begin());
}

TEST(IndexesAddedBy, ReadsEachSpellingOfAnIndex) {
  const AddedIndexes altered =
      Added("ALTER TABLE d.t\n ADD PRIMARY KEY (`id`),\n ADD KEY `k` (a, `b,`(3)), ADD UNIQUE (a)");
  EXPECT_TRUE(altered.is_all);
  ASSERT_EQ(altered.indexes.size(), 3);
  EXPECT_EQ(altered.indexes[0].name, "PRIMARY");
  EXPECT_EQ(altered.indexes[1].definition, "KEY `k` (a, `b,`(3))");
  EXPECT_THAT(altered.indexes[1].columns, ElementsAre("a", "b,"));
  EXPECT_FALSE(altered.indexes[1].unique);
  EXPECT_TRUE(altered.indexes[2].unique);

  const AddedIndexes created = Added("CREATE UNIQUE INDEX i USING BTREE ON d.t (a) COMMENT 'x'");
  EXPECT_TRUE(created.is_all);
  ASSERT_EQ(created.indexes.size(), 1);
  EXPECT_EQ(created.indexes[0].definition, "UNIQUE INDEX i USING BTREE (a) COMMENT 'x'");
}

TEST(IndexesAddedBy, KnowsWhenAStatementDoesMore) {
  for (const char* other :
       {"ADD COLUMN c INT", "MODIFY a INT(11)", "ADD FOREIGN KEY (a) REFERENCES p (id)",
        "ADD CONSTRAINT c CHECK (a > 0)", "ADD KEY ((a + 1))", "ALGORITHM = INPLACE",
        "ADD c INT UNIQUE DEFAULT (1)", "ADD COLUMN c INT KEY DEFAULT (id)"}) {
    const AddedIndexes added = Added(std::string("ALTER TABLE d.t ADD KEY (a), ") + other);
    EXPECT_FALSE(added.is_all) << other;
    EXPECT_EQ(added.indexes.size(), 1) << other;
  }
}

TEST(OrderLoads, LetsTablesTakeTurns) {
  EXPECT_THAT(OrderLoads({{0, 0, 0}, {}, {0, 30}}, 128, 4),
              ElementsAre(Lane{{0, 0}}, Lane{{2, 0}}, Lane{{0, 1}}, Lane{{2, 1}}, Lane{{0, 2}}));
}

TEST(OrderLoads, KeepsWideRowsToTheSessionsThatCanAffordThem) {
  EXPECT_THAT(OrderLoads({{3, 64}, {64}, {40}}, 128, 4),
              ElementsAre(Lane{{1, 0}, {2, 0}, {0, 1}}, Lane{{0, 0}}));
  EXPECT_THAT(OrderLoads({{0, 64}, {64}, {40}}, 128, 4),
              ElementsAre(Lane{{1, 0}, {0, 1}}, Lane{{2, 0}}, Lane{{0, 0}}));
  EXPECT_THAT(OrderLoads({{64, 64}}, 10, 4), ElementsAre(Lane{{0, 0}, {0, 1}}));
}

TEST(CreationPace, WidensOnlyOnceOneSessionHasProvedSlow) {
  CreationPace pace;
  pace.Add(1, std::chrono::milliseconds(500));
  EXPECT_FALSE(pace.ShouldWiden());
  pace.Add(200, std::chrono::seconds(1));
  EXPECT_FALSE(pace.ShouldWiden());
  pace.Add(60, std::chrono::seconds(2));
  EXPECT_TRUE(pace.ShouldWiden());
}

}  // namespace
}  // namespace headroom
