#include "engine/source/sqlfile/script.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "engine/rows/delimited_rows.h"
#include "engine/source/foreign/load_data_statement.h"
#include "engine/source/sqlfile/reach.h"
#include "engine/sql/syntax/definitions.h"
#include "engine/sql/syntax/escape.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

// Each statement's text, and each row's. The buffer is so small that tokens straddle its end.
std::vector<std::string> StepsIn(std::string_view text, ServerVersion target = {}) {
  Budget budget(kMiB);
  Buffer scratch(budget, 33, "a buffer");
  StringSource source(text);
  Script script(source, "f.sql", scratch, {{target}, "", "d", kMiB});
  std::vector<std::string> steps;
  while (script.Next()) {
    if (script.statement().verb != Verb::kInsert)
      steps.emplace_back(Trim(Join(script.statement().tokens)));
    while (script.NextRow()) script.ReadRow(steps.emplace_back(), kMiB);
  }
  EXPECT_EQ(script.step(), std::ssize(steps));
  return steps;
}

Statement Classified(std::string_view sql) { return Classify(Tokenize(sql), "d"); }

TEST(Script, EndsStatementsOnlyOutsideQuotesAndComments) {
  EXPECT_THAT(StepsIn("-- a;\nUSE `a;`; # b;\n;; SELECT ';' /* ; */, \";\\\";\";\r\nCOMMIT"),
              ElementsAre("USE `a;`", "SELECT ';' /* ; */, \";\\\";\"", "COMMIT"));
}

TEST(Script, EndsAUseWithItsLine) {
  EXPECT_THAT(StepsIn("use a\r\nUSE `b;` # c\nUSE\nd;COMMIT"),
              ElementsAre("use a", "USE `b;` # c", "USE\nd", "COMMIT"));
}

TEST(Script, FollowsDelimiter) {
  EXPECT_THAT(
      StepsIn("delimiter $$\r\nCREATE PROCEDURE p() BEGIN DO 1;\r\nEND$$\nDELIMITER ;\nCOMMIT;"),
      ElementsAre("CREATE PROCEDURE p() BEGIN DO 1;\nEND", "COMMIT"));
}

TEST(Script, VersionedCommentsFollowTheTarget) {
  const std::string_view text =
      "INSERT t VALUES (0/*!40101 ,1*//*!80000 ,2*//*M!100100 ,3*//*!,4*/)";
  const auto row_for = [&](const std::string& version) {
    std::string row = StepsIn(text, ServerVersion::Parse(version)).at(0);
    std::erase(row, ' ');
    return row;
  };
  EXPECT_EQ(row_for("5.7.44-log"), "(0,1,4)");
  EXPECT_EQ(row_for("8.4.3"), "(0,1,2,4)");
  EXPECT_EQ(row_for("10.11.6-MariaDB-0+deb12u1"), "(0,1,3,4)");
  EXPECT_EQ(row_for("no version"), "(0,1,2,4)");
}

TEST(Script, SqlModeDecidesWhereAStringEnds) {
  EXPECT_THAT(StepsIn(R"(SET sql_mode = 'no_backslash_escapes'; INSERT t VALUES ('\'), ('b');)"),
              ElementsAre(testing::_, R"(('\'))", "('b')"));
  EXPECT_THAT(StepsIn(R"(INSERT t VALUES ('\'), ('), (f(1, 2)))"),
              ElementsAre(R"(('\'), ('))", "(f(1,2))"));
}

RC_GTEST_PROP(Script, AnyEscapedBytesStayOneRow, (const std::vector<std::string>& values)) {
  Budget budget(kMiB);
  std::vector<std::string> rows = {"()"};
  for (const std::string& value : values) {
    Buffer escaped(budget, 2 * std::ssize(value) + 1, "a value");
    AppendEscaped(escaped, value, kSqlEscapes);
    rows.push_back(fmt::format("('{}')", escaped.view()));
  }
  RC_ASSERT(StepsIn(fmt::format("INSERT INTO t VALUES {};", fmt::join(rows, ",\n"))) == rows);
}

TEST(Script, RefusesWithTheLine) {
  for (const auto& [text, reason] : std::map<std::string, Reason>{
           {"INSERT INTO t SELECT 1", Reason::kUnsupportedDump},
           {"INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 1", Reason::kUnsupportedDump},
           {"INSERT INTO t VALUES (@id)", Reason::kUnsupportedDump},
           {"INSERT INTO t VALUES (1 + last_insert_id ())", Reason::kUnsupportedDump},
           {"INSERT INTO t VALUES (1, NEXT VALUE FOR s)", Reason::kUnsupportedDump},
           {"INSERT INTO t VALUES ((SELECT 1))", Reason::kUnsupportedDump},
           {"INSERT INTO t VALUES (1),", Reason::kDumpDamaged},
           {"CREATE TABLE t LIKE u", Reason::kUnsupportedDump},
           {"CREATE TABLE t (a INT) SELECT 1", Reason::kUnsupportedDump},
           {"CREATE TEMPORARY TABLE t (a INT)", Reason::kUnsupportedDump},
           {"ALTER TABLE t RENAME TO u", Reason::kUnsupportedDump},
           {"DELETE FROM t WHERE a", Reason::kUnsupportedDump},
           {"LOAD DATA LOCAL INFILE 'x' INTO TABLE t", Reason::kUnsupportedDump},
           {"SELECT purge_all()", Reason::kUnsupportedDump},
           {"EXECUTE IMMEDIATE 'DROP TABLE t'", Reason::kUnsupportedDump},
           {"ROLLBACK", Reason::kUnsupportedDump},
           {"SET NAMES gbk", Reason::kUnsupportedDump},
           {"SET sql_mode = @never_set", Reason::kUnsupportedDump},
           {"SET insert_id = 5", Reason::kUnsupportedDump},
           {"SET @n = purge_all()", Reason::kUnsupportedDump},
           {"/*!40101 USE a; */", Reason::kDumpDamaged}}) {
    EXPECT_THAT([text = text] { StepsIn("USE d;\n" + text); }, Fails(reason, "f.sql, line 2"))
        << text;
  }
}

TEST(Classify, FindsTheThing) {
  const SchemaObject trigger =
      Classified("CREATE DEFINER='event'@'%' TRIGGER x BEFORE INSERT ON o.t FOR EACH ROW DO 1")
          .objects.at(0);
  EXPECT_EQ(trigger.Display() + " " + trigger.table, "the trigger o.x t");
  EXPECT_EQ(Classified("CREATE OR REPLACE ALGORITHM=MERGE DEFINER=CURRENT_USER() SQL SECURITY "
                       "INVOKER VIEW v AS SELECT 1")
                .objects.at(0)
                .Display(),
            "the view d.v");
  EXPECT_EQ(Classified("CREATE UNIQUE INDEX i ON t (a)").verb, Verb::kAlter);
  EXPECT_EQ(Classified("DROP TABLE IF EXISTS a, o.b").objects.at(1).Display(), "o.b");
  EXPECT_EQ(Classified("ALTER TABLE t DISABLE KEYS").verb, Verb::kPass);
  EXPECT_TRUE(Classified("ALTER TABLE t DROP a").destroys);
}

TEST(Settings, RestoresWhatWasSaved) {
  Settings settings("STRICT_ALL_TABLES");
  const SessionVariables before = settings.values();
  EXPECT_THAT(settings.Apply(Tokenize("SET @m = @@SESSION.sql_mode, @z := @@time_zone, sql_mode = "
                                      "'ansi', @@time_zone = '+01:00', unique_checks = 0")),
              IsEmpty());
  EXPECT_EQ(settings.sql_mode() + settings.values().at(kTimeZone), "ANSI+01:00");
  EXPECT_THAT(
      settings.Apply(Tokenize("SET SQL_MODE = @M, TIME_ZONE = @z, GLOBAL time_zone = 'UTC'")),
      ElementsAre("the variable time_zone"));
  EXPECT_EQ(settings.values(), before);
}

TEST(Settings, ReadsHeidiSqlsLastLines) {
  Settings settings("STRICT_ALL_TABLES");
  settings.Apply(Tokenize("SET @old = @@sql_mode, sql_mode = '', foreign_key_checks = 0"));
  EXPECT_TRUE(settings.IsLax() && !settings.checks_foreign_keys());
  settings.Apply(Tokenize("SET sql_mode = IFNULL(@old, ''), time_zone = IFNULL(@none, 'system')"));
  EXPECT_EQ(settings.sql_mode() + settings.values().at(kTimeZone), "STRICT_ALL_TABLESsystem");
}

FileReach ReachOf(std::string_view sql) {
  FileReach code;
  FileReach strings;
  AddReach(sql, "", {"live", "mysql"}, code, strings);
  if (code.runs_strings) code.Add(std::move(strings));
  return code;
}

TEST(Reach, FindsTheDatabases) {
  const FileReach reach = ReachOf(
      "CREATE SCHEMA IF NOT EXISTS `a b`; USE c; ALTER DATABASE CHARSET latin1; DROP DATABASE e; "
      "SELECT t.x, t.mysql.y FROM t USE INDEX (i), `LIVE` . u WHERE s = 'mysql.user'");
  EXPECT_THAT(reach.databases, ElementsAre("a b", "c", "e"));
  EXPECT_THAT(reach.created_databases, ElementsAre("a b"));
  EXPECT_THAT(reach.qualifiers, ElementsAre("live"));
  EXPECT_TRUE(reach.Names("U") && !reach.Names("v"));
  EXPECT_THAT(ReachOf("PREPARE s FROM 'DROP TABLE live.t'").qualifiers, ElementsAre("live"));
  EXPECT_THAT(ReachOf("SET @d = 'live'; PREPARE s FROM @s").qualifiers, ElementsAre("live"));
  const FileReach prose = ReachOf("ALTER TABLE t COMMENT = 'load time'; DO 'Use it'; PREPARE s");
  EXPECT_TRUE(prose.beyond.empty() && prose.databases.empty());
  std::string rows = "INSERT t VALUES (1)";
  for (int i = 0; i < 2000; ++i) rows += ",(1)";
  EXPECT_THAT(ReachOf(rows + ",(live.f())").qualifiers, ElementsAre("live"));
}

TEST(Reach, FindsWhatGoesPastDatabases) {
  for (const char* sql :
       {"CREATE PROCEDURE p() GRANT ALL ON a.* TO b", "DO 1; DROP USER u",
        "SET @a = 1, GLOBAL x = 2", "SET @@global.x = 2", "SET PERSIST x = 1",
        "DO 1; SET PASSWORD = 'x'", "DO 1; RESET MASTER", "SELECT 1 INTO OUTFILE 'f'",
        "LOAD DATA INFILE 'f' INTO TABLE t", "DO 1; STOP REPLICA",
        "CREATE TABLE t (a INT) ENGINE=FEDERATED", "EXECUTE IMMEDIATE 'CREATE USER u'"})
    EXPECT_NE(ReachOf(sql).beyond, "") << sql;
  for (const char* sql :
       {"UPDATE user SET password = 'GRANT', global = 1",
        "ALTER TABLE t DROP user, CHANGE master m INT", "SELECT 1, @@global.x, t.load FROM t",
        "SET @a = @@global.x", "CREATE TABLE t (a INT, global INT)"})
    EXPECT_EQ(ReachOf(sql).beyond, "") << sql;
}

TEST(CharsetsIn, GivesEachTextColumnItsOwn) {
  const Tokens create = Tokenize(
      "CREATE TABLE t (a text, b enum('x,y') COLLATE sjis_bin, c blob, d char(1) CHARACTER SET "
      "utf8mb4, KEY k (a)) DEFAULT CHARSET=latin1");
  EXPECT_THAT(ColumnsIn(create), ElementsAre("a", "b", "c", "d"));
  EXPECT_THAT(CharsetsIn(create, "binary"), ElementsAre(Pair("a", "latin1"), Pair("b", "sjis")));
  EXPECT_THAT(CharsetsIn(create, "utf8mb4"), IsEmpty());
}

TEST(DelimitedRows, ReadsWhatLoadDataWould) {
  const DelimitedLayout layout = ParseLoadData(
      Tokenize(
          R"(LOAD DATA LOCAL INFILE 'x' INTO TABLE `t` FIELDS TERMINATED BY '||' ENCLOSED BY '"'
                  LINES TERMINATED BY '\r\n' IGNORE 1 LINES (`a`,@b)SET `b`=UNHEX(@b))"),
      "f");
  Budget budget(kMiB);
  Buffer scratch(budget, 33, "a buffer");
  RowBatch batch(budget, kKiB, kKiB);
  StringSource text("a||b\r\n\"x\"\"||\"y\\n\"||4f4B\r\n\\N||NULL\r\na|\\|\\Nb||\r\n");
  OpenDelimitedRows(text, "f", scratch, layout)->Fill(batch, 9);
  std::vector<std::string> values;
  for (RowBatch::Cursor cursor(batch); !cursor.empty();) {
    cursor.TakeLine();
    for (const Piece& piece : {cursor.TakePiece(), cursor.TakePiece()})
      values.emplace_back(piece.null ? "null" : piece.bytes);
  }
  EXPECT_THAT(values, ElementsAre("x\"||\"y\n", "OK", "null", "null", "a||Nb", ""));
}

}  // namespace
}  // namespace headroom
