#include <gmock/gmock.h>

#include "engine/base/row_values.h"
#include "engine/load/plan/definitions/collations.h"
#include "engine/load/plan/definitions/derived_names.h"
#include "engine/load/plan/definitions/object_statement.h"
#include "engine/load/plan/definitions/table_statement.h"
#include "engine/load/plan/duplicates.h"
#include "engine/series/latest_policy.h"
#include "engine/sql/client/sql_error.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TableStatement PlaceOrders(std::string_view sql, const ImportOptions& options) {
  const Renamer renamer(options.rename);
  const TableName source{"shop", "orders"};
  TableRecord record;
  record.PlaceAt({.name = renamer.Table(source)}, options.if_exists);
  return PlaceTable(Tokenize(sql), 2, source, record, renamer, options);
}

TEST(PlaceTable, TakesAShadowsForeignKeysOutOfAnyPlaceInTheList) {
  const ImportOptions swap{.if_exists = IfExists::kSwap};
  const std::string shadow = ShadowOf({"shop", "orders"}).Quoted();
  const TableStatement create = PlaceOrders(
      "CREATE TABLE orders (FOREIGN KEY (a) REFERENCES p (id), a INT, CONSTRAINT k FOREIGN KEY ix "
      "(a, b) "
      "REFERENCES far.q (x, y) ON DELETE SET NULL, CONSTRAINT FOREIGN KEY (a) REFERENCES p (id))",
      swap);
  std::string sql = create.sql;
  std::erase(sql, ' ');
  EXPECT_EQ(sql, "CREATETABLE" + shadow + "(aINT)");
  ASSERT_EQ(create.foreign_keys.size(), 3U);
  EXPECT_EQ(
      create.foreign_keys[1].AddClause(),
      "ADD CONSTRAINT `k` FOREIGN KEY (`a`,`b`) REFERENCES `far`.`q` (`x`,`y`) ON DELETE SET NULL");
  EXPECT_EQ(PlaceOrders("ALTER TABLE orders ADD FOREIGN KEY (a) REFERENCES p (id), ADD FOREIGN KEY "
                        "(b) REFERENCES p (id)",
                        swap)
                .sql,
            "");
  EXPECT_THAT([&] { PlaceOrders("CREATE TABLE orders (a INT REFERENCES p (id))", swap); },
              Fails(Reason::kUnsupportedSchema));
}

TEST(PlaceTable, RenamesConstraintsOnlyBesideTheOriginal) {
  constexpr std::string_view kCreate =
      "CREATE TABLE orders (a INT, CONSTRAINT c CHECK (a > 0), CONSTRAINT orders_ibfk_1 FOREIGN "
      "KEY (a) REFERENCES orders (a))";
  const TableStatement beside = PlaceOrders(kCreate, {.rename = {{"shop.orders", "shop.old"}}});
  EXPECT_EQ(beside.sql,
            "CREATE TABLE `shop`.`old` (a INT, CONSTRAINT `c_old` CHECK (a > 0), CONSTRAINT "
            "`old_ibfk_1` FOREIGN KEY (a) REFERENCES `shop`.`old` (a))");
  EXPECT_TRUE(beside.outside.empty());
  EXPECT_EQ(PlaceOrders(kCreate, {.rename = {{"shop", "copy"}}}).checks.at(0).name, "c");
}

TEST(AsTemporary, KeepsWhatDecidesWhetherRowsAndKeysFit) {
  EXPECT_EQ(AsTemporary("CREATE TABLE t (a TEXT,FULLTEXT (a),CONSTRAINT f FOREIGN KEY (a) "
                        "REFERENCES p (a)) ENGINE=InnoDB "
                        "DEFAULT CHARSET=latin1 ROW_FORMAT=COMPACT PARTITION BY KEY () (PARTITION "
                        "p ENGINE = Other)"),
            "(a TEXT) ENGINE=InnoDB CHARSET=latin1 ROW_FORMAT=COMPACT");
  EXPECT_EQ(AsTemporary("CREATE TABLE t LIKE u"), "");
}

TEST(DefinesKey, TakesAUniqueKeyOnlyOnColumnsWithoutNull) {
  EXPECT_TRUE(DefinesKey("CREATE TABLE t (a INT PRIMARY KEY)", false));
  EXPECT_TRUE(DefinesKey("CREATE TABLE t (`a` INT NOT NULL, b INT, UNIQUE KEY b (`a`))", true));
  EXPECT_FALSE(DefinesKey("CREATE TABLE t (`a` INT NOT NULL, UNIQUE (`a`))", false));
  EXPECT_FALSE(DefinesKey("CREATE TABLE t (`a` INT, UNIQUE (`a`))", true));
}

TEST(Suffixed, KeepsLongNamesApartAndWithinTheLimit) {
  const std::string name(60, 'n');
  EXPECT_EQ(Suffixed("a", "_b"), "a_b");
  EXPECT_LE(Suffixed(name, "_first").size(), 64U);
  EXPECT_NE(Suffixed(name, "_first"), Suffixed(name, "_other"));
}

TEST(SpellOutGeneralCollation, LeavesCollationsAndExpressionsAlone) {
  Tokens create = Tokenize(
      "CREATE TABLE t (a TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin, g TEXT AS (cast(a as char "
      "charset utf8mb4)), "
      "b TEXT CHARACTER SET utf8mb4\n) DEFAULT CHARSET=utf8mb4");
  SpellOutGeneralCollation(create);
  EXPECT_EQ(Join(create),
            "CREATE TABLE t (a TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_bin, g TEXT AS (cast(a "
            "as char charset utf8mb4)), "
            "b TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci\n) DEFAULT CHARSET=utf8mb4 "
            "COLLATE utf8mb4_general_ci");
}

TEST(DuplicateHandling, TakesTheFirstKeyThatTheInputFills) {
  const auto handling =
      DuplicateHandling::For(IfDuplicate::kUpdate, {"s", "t"}, {"Mail", "n"}, {{"id"}, {"mail"}});
  EXPECT_THAT(
      handling.suffix,
      testing::EndsWith("(`Mail` <> VALUES(`Mail`)), VALUES(`Mail`), NULL), `n` = VALUES(`n`)"));
  EXPECT_EQ(handling.Count(10, 3 + 2 * 2, 2).skipped, 5);
  EXPECT_EQ(handling.Count(1, 2, 0).updated, 1);
  EXPECT_THAT(
      [] {
        DuplicateHandling::For(IfDuplicate::kSkip, {"s", "t"}, {"n"}, {{"id"}});
      },
      Fails(Reason::kInvalidSpec, "s.t"));
}

TEST(ObjectStatement, AStandInEndsInsideTheTriggersComment) {
  const Object trigger{ObjectKind::kTrigger, {"s", "b"}, "t"};
  const std::string sql =
      ObjectStatement::For(Tokenize("/*!50003 CREATE*/ /*!50003 TRIGGER b BEFORE INSERT ON t FOR "
                                    "EACH ROW FOLLOWS a SET NEW.n = 1 -- note\n*/"),
                           trigger, trigger, Renamer({}), {})
          .StandIn({});
  EXPECT_THAT(sql, HasSubstr("ON " + ShadowOf({"s", "t"}).Quoted() + " FOR EACH ROW FOLLOWS `" +
                             TemporaryName("t", "a", {}) + "` IF ("));
  EXPECT_THAT(sql, testing::EndsWith("THEN SET NEW.n = 1; END IF -- note\n*/"));
}

TEST(FindLack, MissesOnlyWhatTheDumpLeftOut) {
  const std::set<TableName> known = {{"shop", "a"}, {"shop", "b"}};
  DumpCoverage dump{.tables = {{"shop", "a"}}, .filter = std::vector<std::string>{"shop.*"}};
  EXPECT_FALSE(FindLack(dump, known));
  dump.filter = {"shop.a"};
  EXPECT_EQ(FindLack(dump, known).value().why, "it lacks shop.b");
  dump.filter.reset();
  EXPECT_TRUE(FindLack(dump, known).value().is_in_doubt);
}

TEST(HideRowValues, LeavesTheNamesInAServersWords) {
  std::vector<std::string> hidden;
  for (const SqlError& error :
       {SqlError(1062, "Duplicate entry 'a' for key 'b\x03' for key 'k'"),
        SqlError(1406, "Data too long for column 'c' at row 2"),
        SqlError(1526, "Table has no partition for value 7"), SqlError(1644, "no 7"),
        SqlError(30001, "no 7", "45000"), SqlError(3732, "longitude 7", "22S02")}) {
    hidden.push_back(HideRowValues(error.what()));
  }
  EXPECT_THAT(hidden, ElementsAre("Duplicate entry ... for key 'k' (error 1062)",
                                  "Data too long for column 'c' at row 2 (error 1406)",
                                  "Table has no partition... (error 1526)", "... (error 1644)",
                                  "... (error 30001)", "... (error 3732)"));
  EXPECT_EQ(HideRowValues(SqlError(1062, "no 7", "23000").what()), "... (error 1062)");
  EXPECT_EQ(HideRowValues(SqlError(1105, "no 7").WithTextAsRowValue().what()), "... (error 1105)");
  EXPECT_EQ(HideRowValues(Abbreviate("a " + RowValue("secret value"), 10)), "a ...");
}

TEST(HideRowValues, LeavesOnlyTheFirstWordsThatASyntaxErrorQuotes) {
  const SqlError row(1064, "Check it near 'INSERT INTO `t` VALUES (7, 'a')' at line 2");
  EXPECT_EQ(HideRowValues(row.what()), "Check it near 'INSERT INTO `t` VALUES ... (error 1064)");
  EXPECT_THAT(ShowRowValues(row.what()), testing::HasSubstr("VALUES (7, 'a')' at line 2"));
  const SqlError account(1064, "line 2 near \"CREATE USER u identified by 'secret'\"");
  EXPECT_EQ(ShowRowValues(account.what()),
            "line 2 near \"CREATE USER u identified by ... (error 1064)");
}

}  // namespace
}  // namespace headroom
