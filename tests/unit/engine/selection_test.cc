#include <gtest/gtest.h>

#include "engine/base/text.h"
#include "engine/extract/chunks/estimated_ends.h"
#include "engine/extract/chunks/queries.h"
#include "engine/extract/chunks/row_rules.h"
#include "engine/load/plan/definitions/renamer.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

TEST(RowRules, AConditionCannotLeaveItsParentheses) {
  for (const char* condition :
       {"a > 1", "(a) OR (b)", "s = ');--'", R"(s = 'it\'s')", "`a)` - (-1)"}) {
    EXPECT_NO_THROW(RowRules({RowRule{"d.t", condition}})) << condition;
  }
  for (const char* condition :
       {" ", "1) OR (1", "(1", "1)", "s = 'a", R"(s = 'a\')", "`a", "1; DO 1", "1 -- x", "1 --\x01",
        "1 # x", "1 /* x", "1 /*! ) OR ( */", "1 /**/"}) {
    EXPECT_THAT(
        [&] {
          RowRules({RowRule{"d.t", condition}});
        },
        Fails(Reason::kInvalidSpec, "one SQL expression"))
        << condition;
  }
}

TEST(RowRules, TheFlagSplitsAtTheFirstBareColon) {
  const RowRule rule = ParseRowRuleFlag("d.`a:b`: at > '10:00'");
  EXPECT_EQ(rule.tables, "d.`a:b`");
  EXPECT_EQ(rule.condition, "at > '10:00'");
  EXPECT_THAT([] { ParseRowRuleFlag("id > 1"); }, Fails(Reason::kInvalidSpec, "TABLES:CONDITION"));
}

TEST(RangeCondition, ListsAnEnumsMembersAndLeavesOutNulls) {
  const Table table{.key = {{.name = "e", .members = 3, .nullable = true}}};
  EXPECT_EQ(RangeCondition(table, {}, {"1"}), "t.`e` IS NOT NULL AND (t.`e` IN (0,1))");
  EXPECT_EQ(RangeCondition(table, {"1"}, {}), "t.`e` IS NOT NULL AND (t.`e` IN (2,3))");
  EXPECT_EQ(RangeCondition(table, {"3"}, {}), "t.`e` IS NOT NULL AND (FALSE)");
  EXPECT_EQ(NullKeyCondition(table), "(t.`e` IS NULL)");
}

TEST(Midpoint, OfIntegersSpansTheirWholeRange) {
  const Column column = DescribeColumn("k", "bigint", 0, "");
  EXPECT_EQ(Midpoint(column, "-9223372036854775808", "9223372036854775807"), "-1");
  EXPECT_EQ(Midpoint(column, "1", "18446744073709551615"), "9223372036854775808");
  EXPECT_EQ(Midpoint(column, "4", "5"), std::nullopt);
}

TEST(Midpoint, OfStringsKeepsTheirPrefixAndLetterCase) {
  const Column text = DescribeColumn("k", "char", 160, "utf8mb4");
  EXPECT_EQ(Midpoint(text, "user-8", "user-e"), "user-b000000");
  EXPECT_EQ(Midpoint(text, "9", "A"), "9I00000");
  EXPECT_EQ(Midpoint(text, "a", "é"), std::nullopt);
  EXPECT_EQ(Midpoint(text, "same", "same"), std::nullopt);
  EXPECT_EQ(Midpoint(text, "b", "a"), std::nullopt);
  EXPECT_EQ(Midpoint(DescribeColumn("k", "binary", 16, ""), "\x10", "\xF1"),
            std::string("\x80\x80\0\0\0\0\0", 7));
  EXPECT_EQ(Midpoint(DescribeColumn("k", "date", 0, ""), "2020-01-01", "2024-01-01"), std::nullopt);
}

TEST(BoundaryQuery, ReadsBeyondTheKeyOnlyWhereThatIsNeededAndCheap) {
  const Column kind{.name = "kind", .members = 3};
  const Column note{.name = "note", .max_bytes = 100};
  const Column body{.name = "body", .max_bytes = 16 * kMiB};
  const auto reads_more = [](const Table& table, bool streams_rows) {
    return Contains(BoundaryQuery({table}, 10, streams_rows), "IS NULL");
  };
  Table listed{.columns = {kind, body, note}, .key = {kind}};
  listed.estimated_rows = 1'000'000;
  EXPECT_THAT(BoundaryQuery({listed}, 10, true), testing::HasSubstr("`note` IS NULL"));
  EXPECT_FALSE(reads_more(listed, false));
  EXPECT_FALSE(reads_more({.columns = {kind, body}, .key = {kind}}, true));
  Table plain{.columns = {kind, note}, .key = {note}};
  EXPECT_TRUE(reads_more(plain, true));
  plain.estimated_rows = 1'000'000;
  EXPECT_FALSE(reads_more(plain, true));
}

TEST(Renamer, AGrantFollowsItsObjectAndGainsNoWildcard) {
  const Renamer renamer({{"shop", "shop_2"}, {"a_b", "c_d"}, {"shop.log", "old.events"}});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"ON `shop`.*", R"(ON `shop\_2`.*)"},
      {R"(ON `a\_b`.*)", R"(ON `c\_d`.*)"},
      {"ON `a_b`.*", "ON `c_d`.*"},
      {"(`on`) ON shop.orders", "(`on`) ON `shop_2`.`orders`"},
      {"ON `shop`.`log`", "ON `old`.`events`"},
      {"ON PROCEDURE `shop`.`log`", "ON PROCEDURE `shop_2`.`log`"},
      {"ON *.*", "ON *.*"},
      {"ON `shop`@`%`", "ON `shop`@`%`"},
  };
  for (const auto& [before, after] : cases) {
    Tokens grant = Tokenize("GRANT SELECT " + before + " TO `shop`@`%`");
    renamer.RewriteGrant(grant);
    EXPECT_EQ(Join(grant), "GRANT SELECT " + after + " TO `shop`@`%`");
  }
}

}  // namespace
}  // namespace headroom
