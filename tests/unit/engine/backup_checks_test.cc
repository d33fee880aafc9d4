#include <gmock/gmock.h>

#include "engine/extract/omissions/dependencies.h"
#include "engine/extract/snapshot/frozen_tables.h"
#include "engine/verify/definition_diff.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(Dependencies, AViewNeedsItsTablesAndStoredFunctions) {
  const ViewNeeds needs =
      NeedsOfView(Tokenize("CREATE VIEW `d`.`v` AS select concat(`f`(`d`.`t`.`a`),`e`.`g`(1)) AS "
                           "`x` from (`d`.`t` join `e`.`u`)"),
                  "d");
  EXPECT_THAT(needs.tables, ElementsAre(TableName{"d", "t"}, TableName{"e", "u"}));
  EXPECT_THAT(needs.functions, ElementsAre(TableName{"d", "f"}, TableName{"e", "g"}));
}

TEST(Dependencies, ADatabaseCalledOldIsNoRow) {
  EXPECT_THAT(ColumnsOfTrigger(
                  Tokenize("CREATE TRIGGER t AFTER UPDATE ON x FOR EACH ROW INSERT INTO old.log "
                           "SELECT new.`A`, OLD.b, old.f(1), old.log.c, 'NEW.d' FROM old.log")),
              ElementsAre("a", "b"));
}

TEST(FrozenTables, TheSmallestThatFitAreChosen) {
  const auto sized = [](Bytes bytes, bool transactional = false) {
    return Table{.transactional = transactional, .estimated_bytes = bytes};
  };
  const std::vector tables = {sized(kGiB), sized(0, true), sized(20 * kMiB), sized(kKiB)};
  EXPECT_THAT(ChooseToFreeze(tables, std::chrono::seconds(10), {}), ElementsAre(2, 3));
  EXPECT_THAT(ChooseToFreeze(tables, std::chrono::seconds(10), kMiB), ElementsAre(3));
  EXPECT_THAT(ChooseToFreeze(tables, std::chrono::seconds(0), {}), IsEmpty());
}

std::vector<std::string> Diff(const std::string& dumped, const std::string& restored,
                              bool same_version = true) {
  const auto table = [](const std::string& items) {
    return Tokenize("CREATE TABLE `t` (\n  " + items + "\n) ENGINE=InnoDB");
  };
  return DiffTable(table(dumped), table(restored), same_version);
}

TEST(DefinitionDiff, AnotherSpellingIsNoDifference) {
  EXPECT_THAT(
      Diff("`s` text COLLATE utf8mb4_bin", "`s` text CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"),
      IsEmpty());
  EXPECT_THAT(Diff("`n` int(11) DEFAULT 0", "`n` int DEFAULT '0'", /*same_version=*/false),
              IsEmpty());
}

TEST(DefinitionDiff, WhatIsLostOrChangedIsNamed) {
  EXPECT_THAT(Diff("`n` int,\n  KEY `k` (`n`)", "`n` int", false),
              ElementsAre(HasSubstr("index k")));
  EXPECT_THAT(Diff("`n` int,\n  UNIQUE KEY `k` (`n`)", "`n` int,\n  KEY `k` (`n`)"),
              ElementsAre(HasSubstr("index k")));
  EXPECT_THAT(Diff("`n` float DEFAULT 1.5", "`n` float DEFAULT 2.5"),
              ElementsAre(HasSubstr("column n")));
  EXPECT_THAT(Diff("`n` int,\n  CONSTRAINT `c` CHECK (`n` > 0)", "`n` int"),
              ElementsAre(HasSubstr("constraint c")));
  EXPECT_THAT(Diff("`s` char(9) COLLATE latin1_bin", "`s` char(9) COLLATE latin1_general_ci"),
              ElementsAre(HasSubstr("collation")));
  EXPECT_FALSE(HaveSameBody(ObjectKind::kView, Tokenize("CREATE VIEW v AS select 'a'"),
                            Tokenize("CREATE VIEW v AS select 'A'")));
}

}  // namespace
}  // namespace headroom
