#include <gtest/gtest.h>

#include "engine/load/plan/definitions/renamer.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/sql/catalog/table_filter.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

TEST(TableFilter, FollowsTidbsSyntax) {
  const std::vector<std::tuple<std::vector<std::string>, TableName, bool>> cases = {
      {{}, {"shop", "t"}, true},
      {{}, {"mysql", "user"}, false},
      {{"*.*"}, {"sys", "t"}, false},
      {{"mysql.user"}, {"mysql", "user"}, true},
      {{"_headroom.*"}, {"_headroom", "t"}, false},
      {{"shop.*", "!shop.tmp_*"}, {"shop", "tmp_1"}, false},
      {{"!shop.tmp_*", "shop.*"}, {"shop", "tmp_1"}, true},
      {{"!shop.tmp_*"}, {"other", "t"}, true},
      {{" SHOP.T? "}, {"shop", "té"}, true},
      {{"shop.é*"}, {"shop", "École"}, true},
      {{"shop.t[!0-4]"}, {"shop", "t3"}, false},
      {{"shop.t[!0-4]"}, {"shop", "t7"}, true},
      {{R"(/^db\d+$/./a\/b/)"}, {"db12", "xa/by"}, true},
      {{"`a.``b`.\"c*\""}, {"a.`b", "c*"}, true},
      {{"`a.``b`.\"c*\""}, {"a.`b", "cd"}, false},
      {{R"(a\.b.c)"}, {"a.b", "c"}, true},
      {{"# a comment", "a.b"}, {"a", "bb"}, false},
  };
  for (const auto& [rules, name, expected] : cases) {
    EXPECT_EQ(TableFilter(rules).Matches(name), expected)
        << ListSome(rules) << " on " << name.Display();
  }
}

TEST(TableFilter, KnowsWhichDatabasesToOpen) {
  const TableFilter filter({"*.log", "a.*", "!b.*", "!a.tmp"});
  EXPECT_TRUE(filter.MatchesWhole("a"));
  EXPECT_FALSE(filter.MayMatch("b"));
  EXPECT_TRUE(filter.MayMatch("c"));
  EXPECT_FALSE(filter.MatchesWhole("c"));
}

TEST(TableFilter, NamesABadRule) {
  for (const std::string rule :
       {"shop", "shop.", "a.b.c", "`a.b", "/(/.t", "a.[b", "a.\\d", "@rules", "!"}) {
    EXPECT_THAT([&] { TableFilter({rule}); }, Fails(Reason::kInvalidSpec, rule));
  }
}

TEST(Renamer, RewritesNamesButNotText) {
  const Renamer renamer({{"shop", "copy"}, {"shop.`a.b`", "other.c"}});
  const auto rewrite = [&](std::string_view create, const TableName& source) {
    TableRecord record;
    record.PlaceAt({.name = renamer.Table(source)}, IfExists::kFail);
    return PlaceCreateTable(create, source, record, renamer, {}).sql;
  };
  EXPECT_EQ(
      rewrite(
          "CREATE TABLE `t``` (`x REFERENCES ``y` int COMMENT 'it''s \\' REFERENCES `z`', "
          "FOREIGN KEY (`x`) REFERENCES `a.b` (`i`), FOREIGN KEY (`x`) REFERENCES `far`.`p` (`i`))",
          {"shop", "t`"}),
      "CREATE TABLE `copy`.`t``` (`x REFERENCES ``y` int COMMENT 'it''s \\' REFERENCES `z`', "
      "FOREIGN KEY (`x`) REFERENCES `other`.`c` (`i`), FOREIGN KEY (`x`) REFERENCES `far`.`p` "
      "(`i`))");
  EXPECT_THAT([&] { rewrite("CREATE USER x", {}); }, Fails(Reason::kDumpDamaged));
}

TEST(Renamer, RefusesUnclearRules) {
  const std::vector<std::vector<RenameRule>> cases = {
      {{"a", ""}}, {{"a.b.c", "d.e"}}, {{"a.b", "c"}}, {{"`a`b", "c"}}, {{"a", "b"}, {"a", "c"}}};
  for (const auto& rules : cases) EXPECT_THAT([&] { Renamer{rules}; }, Fails(Reason::kInvalidSpec));
  EXPECT_EQ(ParseRenameFlag("`a=b`=c").to, "c");
}

}  // namespace
}  // namespace headroom
