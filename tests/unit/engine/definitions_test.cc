#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "engine/dumpfile/layout.h"
#include "engine/load/plan/definitions/object_statement.h"
#include "engine/source/foreign/dumpling_layout.h"
#include "engine/sql/dialect/tidb/definition_fit.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

using testing::ElementsAre;

RC_GTEST_PROP(Tokenize, LosesNoByte, (const std::vector<uint8_t>& picks)) {
  constexpr std::string_view kAlphabet = "`'\"\\/*!-# \n.a@T[;\xff";
  std::string sql;
  for (const uint8_t pick : picks) sql += kAlphabet[pick % kAlphabet.size()];
  RC_ASSERT(Join(Tokenize(sql)) == sql);
}

bool KnowsUtf8(const std::string& charset, const std::string& collation) {
  return charset.starts_with("utf8") && !Contains(collation, "0900");
}

TEST(FitTable, ListsWhatIsLostAndKeepsTheRest) {
  const FittedDefinition fitted = tidb::FitTable(
      "CREATE TABLE `t` (\n"
      "  `id` uuid NOT NULL /*!80023 INVISIBLE */,\n"
      "  `at` point NOT NULL /*!80003 SRID 0 */,\n"
      "  `x` double GENERATED ALWAYS AS (st_x(`at`)) VIRTUAL,\n"
      "  `s` text CHARACTER SET sjis,\n"
      "  `point` enum('a,b)') CHARACTER SET utf8mb3 COMMENT 'COLLATE x, INVISIBLE',\n"
      "  PRIMARY KEY (`id`) /*T![clustered_index] CLUSTERED */,\n"
      "  SPATIAL KEY `at` (`at`),\n"
      "  CONSTRAINT `c` CHECK (1)\n"
      ") DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_0900_ai_ci\n/*!50100 PARTITION BY KEY (id) */",
      KnowsUtf8, /*keeps_checks=*/false);
  EXPECT_EQ(
      fitted.create,
      "CREATE TABLE `t` (\n"
      "  `id` char(36) NOT NULL /*!80023  */,\n"
      "  `point` enum('a,b)') CHARACTER SET utf8 COMMENT 'COLLATE x, INVISIBLE',\n"
      "  PRIMARY KEY (`id`) /*T![clustered_index] CLUSTERED */\n"
      ") DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci\n/*!50100 PARTITION BY KEY (id) */");
  EXPECT_THAT(fitted.dropped_columns, ElementsAre("at", "x", "s"));
  EXPECT_THAT(fitted.losses,
              ElementsAre("the spatial column at", "the generated column x", "the sjis column s",
                          "SPATIAL KEY `at` (`at`)", "CONSTRAINT `c` CHECK (1)"));
  EXPECT_EQ(fitted.changes.size(), 3U);
}

std::string Imported(ObjectKind kind, std::string_view create, const ImportOptions& options = {}) {
  const Renamer renamer({{"shop", "copy"}, {"shop.orders", "copy.sales"}});
  const Object source{kind, {"shop", "o"}, "orders"};
  return ObjectStatement::For(Tokenize(create), source, renamer.Destination(source), renamer,
                              options)
      .Sql();
}

TEST(ObjectStatement, RepointsTablesButNotAliasesOrText) {
  EXPECT_EQ(
      Imported(
          ObjectKind::kView,
          "CREATE VIEW `shop`.`o` AS select `shop`.`a`, `shop`.`orders`.`b`, `shop`.`f`('shop.t') "
          "from (`shop`.`orders` join `shop`.`t` `shop`), far.t"),
      "CREATE VIEW `copy`.`o` AS select `shop`.`a`, `copy`.`sales`.`b`, `copy`.`f`('shop.t') "
      "from (`copy`.`sales` join `copy`.`t` `shop`), far.t");
  EXPECT_EQ(Imported(ObjectKind::kTrigger,
                     "CREATE TRIGGER o AFTER UPDATE ON orders FOR EACH ROW BEGIN CALL shop.p(); "
                     "UPDATE t, orders SET t.a = REPLACE(orders, 1, 2), orders.b = 1; END"),
            "CREATE TRIGGER `copy`.`o` AFTER UPDATE ON `copy`.`sales` FOR EACH ROW BEGIN CALL "
            "`copy`.p(); "
            "UPDATE t, `copy`.`sales` SET t.a = REPLACE(orders, 1, 2), `sales`.b = 1; END");
}

TEST(ObjectStatement, LeavesNoDdlPointingAtTheSource) {
  EXPECT_EQ(Imported(ObjectKind::kProcedure,
                     "CREATE PROCEDURE o() BEGIN DROP TABLE IF EXISTS shop.a, orders; CREATE TABLE "
                     "x LIKE shop.b; "
                     "RENAME TABLE x TO shop.c; END"),
            "CREATE PROCEDURE `copy`.`o`() BEGIN DROP TABLE IF EXISTS `copy`.`a`, `copy`.`sales`; "
            "CREATE TABLE x LIKE "
            "`copy`.`b`; RENAME TABLE x TO `copy`.`c`; END");
}

TEST(ObjectStatement, StripsTheDefinerAndDisablesAnEvent) {
  constexpr std::string_view kEvent =
      "CREATE DEFINER=`a`@`%` EVENT `o` ON SCHEDULE EVERY 1 DAY ENABLE DO SET @enable = 1";
  EXPECT_EQ(Imported(ObjectKind::kEvent, kEvent, {.definers = Definers::kStrip}),
            "CREATE EVENT `copy`.`o` ON SCHEDULE EVERY 1 DAY DISABLE DO SET @enable = 1");
  EXPECT_THAT(
      Imported(ObjectKind::kEvent, kEvent, {.enable_events = true}),
      testing::HasSubstr("DEFINER=`a`@`%` EVENT `copy`.`o` ON SCHEDULE EVERY 1 DAY ENABLE"));
  EXPECT_THAT([] { Imported(ObjectKind::kView, "DROP VIEW o"); }, Fails(Reason::kDumpDamaged));
  EXPECT_THAT([] { Imported(ObjectKind::kView, "CREATE USER o"); }, Fails(Reason::kDumpDamaged));
}

TEST(CreateStatementIn, FindsItInEachKindOfFile) {
  const std::string body = "CREATE PROCEDURE p() BEGIN\n;;\nDELIMITER ;\n END";
  EXPECT_EQ(
      CreateStatementIn(ObjectFileText({}, {body, {{"sql_mode", "NO_AUTO_CREATE_USER"}}}), "f"),
      body);
  EXPECT_EQ(CreateStatementIn("/*!40101 SET NAMES binary*/;\nDROP VIEW `;`;\nCREATE VIEW v AS "
                              "SELECT ';';\nSET a = 1;\n",
                              "f"),
            "CREATE VIEW v AS SELECT ';'");
  EXPECT_THAT([] { CreateStatementIn("CREATE TABLE `t` (", "f"); },
              Fails(Reason::kDumpDamaged, "f"));
}

TEST(OutlineDumplingFolder, ReadsTheNames) {
  const Manifest manifest = OutlineDumplingFolder({{"metadata", 1},
                                                   {"README.txt", 1},
                                                   {"d-schema-create.sql.gz", 1},
                                                   {"d.a%2Eb-schema.sql.gz", 1},
                                                   {"d.a%2Eb.000000000.csv.gz", 1},
                                                   {"d.a%2Eb.000000002.csv.gz", 1},
                                                   {"d.v-schema.sql.gz", 1},
                                                   {"d.v-schema-view.sql.gz", 1},
                                                   {"p-placement-policy-create.sql.gz", 1}});
  ASSERT_EQ(manifest.tables.size(), 1U);
  EXPECT_EQ(manifest.tables[0].name, (TableName{"d", "a.b"}));
  EXPECT_EQ(manifest.tables[0].files.size(), 2U);
  EXPECT_EQ(manifest.format, Format::kCsv);
  ASSERT_EQ(manifest.objects.size(), 2U);
  EXPECT_EQ(manifest.objects[1].object.Display(), "the view d.v");
}

TEST(OutlineDumplingFolder, RefusesWhatItWouldOtherwiseLeaveOut) {
  for (const char* odd : {"d.t.1.sql.lzo", "d.t.0.sql.gz", "d.t.2.csv", "d.u.1.sql", "result.0.sql",
                          "d.t-schema-triggers.sql"}) {
    const Listing files = {{"d.t-schema.sql", 1}, {"d.t.0.sql", 1}, {odd, 1}};
    EXPECT_THAT([&] { OutlineDumplingFolder(files); }, Fails(Reason::kUnsupportedDump)) << odd;
  }
}

}  // namespace
}  // namespace headroom
