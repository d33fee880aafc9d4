#include <gtest/gtest.h>

#include "tests/unit/engine/csv/text_file.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::csv {
namespace {

using Columns = std::vector<TargetColumn>;
using testing::HasSubstr;

Columns Sales() {
  Columns table{ColumnOfType("id", "int"), ColumnOfType("item_name", "varchar(8)"),
                ColumnOfType("price", "decimal(9,3)"), ColumnOfType("day", "date")};
  table[0].nullable = false;
  return table;
}

Columns Texts() { return {ColumnOfType("a", "longtext"), ColumnOfType("größe", "longtext")}; }

struct Outcome {
  std::string rows;  // "1|a/2|-" for two rows, the second with a NULL.
  std::string notes;
};

Outcome Import(std::string_view text, const CsvOptions& options = {},
               const Columns& table = Sales()) {
  TextFile file(text);
  const SurveyedFile surveyed = file.Survey(options, table);
  surveyed.bad_rows.RequireFew();
  const std::vector<Values> rows = file.Load(surveyed, kMiB);
  EXPECT_EQ(file.Load(surveyed, 16), rows);
  EXPECT_EQ(surveyed.data.rows, std::ssize(rows));
  std::string joined;
  for (const Values& row : rows) {
    for (const auto& value : row) joined += value.value_or("-") + "|";
    joined.back() = '/';
  }
  return {joined.substr(0, joined.size() - 1),
          ShowRowValues(fmt::format("{}", fmt::join(surveyed.notes, "\n")))};
}

void ExpectRefusal(std::string_view text, Reason reason, const std::string& phrase,
                   const CsvOptions& options = {}, const Columns& table = Sales()) {
  EXPECT_THAT([&] { Import(text, options, table); }, Fails(reason, phrase)) << text;
}

TEST(CsvHeader, IsFoundHoweverTheFileWasSaved) {
  for (const char* text : {
           "id,item_name\n1,a b\n2,c",
           "\uFEFFid;item_name\r\n1;a b\r\n2;c\r\n",
           "\uFEFF\"id\"\t\"item_name\"\r\"1\"\t\"a b\"\r\"2\"\t\"c\"\r",
           "sep=:\r\nid:item_name\r\n1:a b\r\n2:c\r\n",
           "\"sep=;\";\nid;item_name\n1;a b\n2;c\n",
           " ID |\"Item\nName\"\n1|a b\n2|c\n",
           "id, item_name\n1, a b \n2, c\n",
           "\"Sales\" report, 2024\nid,7,8\n,,\n\nid,item_name,,\n1,a b,,\n,,,\n2,c\n\n,,,\n",
           "id,item_name,\n1,a b,\n2,c,\n",
           ",id,,item_name\n,1,,a b\n,2,,c\n",
       }) {
    // The line `id,7,8` names one column, and the header two.
    EXPECT_EQ(Import(text).rows, "1|a b/2|c") << text;
  }
  EXPECT_EQ(Import("GRÖßE,A\nx,y", {}, Texts()).rows, "x|y");
}

TEST(CsvHeader, SaysWhatItLeavesOut) {
  Columns table = Sales();
  table[3].generated = true;
  const Outcome outcome =
      Import("Sales\n\n,price,id,Item-Name,day,extra\n0,2,1,a,x,y\n\n", {}, table);
  EXPECT_EQ(outcome.rows, "2|1|a");
  EXPECT_EQ(outcome.notes,
            "Left out, because the table has no such column: \"extra\", the unnamed first column.\n"
            "Left out, because the server generates them: day.\n"
            "Left out 1 line above the header on line 3.\nLeft out 1 empty row.");
  EXPECT_THAT(Import("id\n1").notes, HasSubstr("get their defaults: item_name, price, day."));
  EXPECT_THAT(Import("id\n").notes, HasSubstr("has a header and no rows"));
}

TEST(CsvHeader, IsNotGuessed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1,a\n2,b\n", "line 1: \"1,a\" names none of the columns"},
      {"id,prize\n1,2\n", "line 1: the header names \"prize\", which"},
      {"id,price,PRICE\n1,2,3\n", "the column price twice"},
      {"price\n2\n", "the header lacks id"},
      {"1,a\nid,item_name\n2,b\n", "line 1: this could be a row, but stands above the header"},
      {"id,price\n1,2\nid,price,day\n3,4,\n", "line 1: this could be a row"},
      {std::string(1000, '\n') + "id\n1", "the limit of 1000 lines and 256 KiB"},
      {std::string(300'000, 'x') + "\nid\n1", "the limit of 1000 lines and 256 KiB"},
  };
  for (const auto& [text, phrase] : cases) ExpectRefusal(text, Reason::kUnsupportedDump, phrase);
  ExpectRefusal("\uFEFF\n,\n", Reason::kDumpDamaged, "is empty");
  ExpectRefusal(std::string("i\0d\0\n\0", 6), Reason::kDumpDamaged, "--encoding");
}

TEST(CsvHeader, CanBeNamedOrDoneWithout) {
  const std::vector<std::string> names{"id", "-", "item_name"};
  EXPECT_EQ(Import("1,a\nid,item_name\n2,b\n", {.header_line = 2}).rows, "2|b");
  EXPECT_EQ(Import("\n1;x,y;a\n2;y;b\n", {.columns = names}).rows, "1|a/2|b");
  EXPECT_EQ(Import("T\nNr,Wer,Was\n1,x,a\n", {.header_line = 2, .columns = names}).rows, "1|a");
  EXPECT_EQ(Import("id item_name\n1 a\n", {.separator = " "}).rows, "1|a");
  ExpectRefusal("id,x,item_name\n1,x,a", Reason::kUnsupportedDump, "looks like a header",
                {.columns = names});
  ExpectRefusal("1;a,b;c,d", Reason::kUnsupportedDump, "more than one separator",
                {.columns = names});
  ExpectRefusal("1,a", Reason::kUnsupportedDump, "no separator", {.columns = names});
  ExpectRefusal("1,a", Reason::kInvalidSpec, "names \"x\"", {.columns = {"id", "x"}});
  ExpectRefusal("id\n1\n", Reason::kInvalidSpec, "ends before line 3", {.header_line = 3});
  ExpectRefusal("id\n1\n", Reason::kInvalidSpec, "--separator", {.separator = "ab"});
}

TEST(CsvRows, MustHaveTheHeadersCells) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"id,item_name\n1,a\n2\n", "line 3: the row has 1 cell where the header has 2"},
      {"id,price\n1,2,5\n", "line 2: the row has 3 cells where the header has 2"},
      {"id,price,item_name\n1,2,a\n2,2,5,\n", "line 3: the row has 4 cells"},
      {"id,price,item_name\n1,2,5,\n2,2,a\n", "line 2: the row has 4 cells"},
      {"id,price,item_name\n1,2,50,\n2,3,75,\n", "end the header with one"},
      {"id,item_name,price\n1,a,b,2\n", "line 2: the row has 4 cells"},
      {"id,price,\n1,2,5\n", "line 2: cell 3 holds \"5\", but the header gives it no name"},
  };
  for (const auto& [text, phrase] : cases) ExpectRefusal(text, Reason::kDumpDamaged, phrase);
}

TEST(CsvRows, ThatAreNoDataAreRefused) {
  ExpectRefusal("a,größe\nx,y\n\uFEFFa,größe\n", Reason::kUnsupportedDump,
                "line 3: the header stands here again", {}, Texts());
  ExpectRefusal("a,größe\nx,1\nTotal,1\n\n", Reason::kUnsupportedDump,
                "line 3: the last row starts with \"Total\"", {}, Texts());
  ExpectRefusal("id,price\n1,2\nTotal,2\n", Reason::kRowRejected, "if it is a row of totals");
  EXPECT_EQ(Import("a,größe\nTotal,1\n\"Sum\",2\n", {}, Texts()).rows, "Total|1/Sum|2");
}

TEST(CsvRows, OfTotalsAreRefusedAboveAFooterAndInOtherWords) {
  for (const char* end : {"Total,1\nSource: x,\n", "Sum:,1\nAverage,1\nCount,1\n,y\n", "SUMME,1\n",
                          "Total (2),1\n", "Subtotal,1\n", "Total général,1\n"}) {
    ExpectRefusal(fmt::format("a,größe\nx,1\n{}", end), Reason::kUnsupportedDump,
                  "line 3: the last", {}, Texts());
  }
  EXPECT_EQ(Import("a,größe\nTotal,1\nx,\ny,2\nAverage,3\n", {}, Texts()).rows,
            "Total|1/x|-/y|2/Average|3");
}

TEST(CsvRows, ThatRepeatTheHeaderInAnotherFormAreRefused) {
  for (const char* again : {"A,Größe", "größe,a", "\uFEFF\"a\",\"größe\""}) {
    ExpectRefusal(fmt::format("a,größe\nx,y\n{}\nx,y\n", again), Reason::kUnsupportedDump,
                  "line 3: the header stands here again", {}, Texts());
  }
  EXPECT_EQ(Import("a,größe\na,a\n", {}, Texts()).rows, "a|a");
  EXPECT_EQ(Import("a,größe\n\"A\",größe\n", {}, Texts()).rows, "A|größe");
  EXPECT_EQ(Import("a\nA\n", {}, Texts()).rows, "A");
}

TEST(CsvRows, ALineThatUnderlinesTheHeaderIsNone) {
  const auto underlined = Import("id,item_name\n--,---------\n1,a\n");
  EXPECT_EQ(underlined.rows, "1|a");
  EXPECT_THAT(underlined.notes, HasSubstr("line 2, which underlines"));
  EXPECT_EQ(Import("a,größe\n-,-\n--,---\n", {}, Texts()).rows, "-|-/--|---");
}

TEST(CsvRows, AsPandasWritesThem) {
  EXPECT_EQ(Import("\ta\n0\tx\n", {}, {ColumnOfType("a", "text")}).rows, "x");
  ExpectRefusal(",a,größe\n0,1,2\nTotal,1,2\n", Reason::kUnsupportedDump, "totals", {}, Texts());
  ExpectRefusal("id,price\n1,2\nid,price\n3,4", Reason::kUnsupportedDump, "line 3: the header");
  ExpectRefusal("a\nx\na\ny", Reason::kUnsupportedDump, "line 3: the header", {}, Texts());
  EXPECT_EQ(Import(R"("1","NULL")", {.columns = {"id", "item_name"}, .null_text = "NULL"}).rows,
            "1|-");
}

TEST(CsvRows, ATsvThatMayNotQuoteIsNotGuessed) {
  for (const char* text : {"id\titem_name\n1\t\"\n2\t\"\n", "id\titem_name\n1\t\"a\"\n2\t12\"\n"})
    ExpectRefusal(text, Reason::kUnsupportedDump, "--no-quotes");
  const std::string both = "id\titem_name\n1\t\"a\"\n2\t12\"\n";
  EXPECT_EQ(Import(both, {.no_quotes = true}).rows, "1|\"a\"/2|12\"");
  EXPECT_EQ(Import(both, {.separator = "tab"}).rows, "1|a/2|12\"");
}

TEST(CsvRows, TextMustFitItsColumn) {
  EXPECT_EQ(Import("id,item_name\n1,ääääääää").rows, "1|ääääääää");
  ExpectRefusal("id,item_name\n1,äääääääää", Reason::kRowRejected, "limit of 8 characters");
  ExpectRefusal("id,item_name\n1,\"a\n" + std::string(kMiB, 'x'), Reason::kRowRejected,
                "line 2: the cell in the column item_name is longer");
  ExpectRefusal("id\n" + std::string(kMiB, '0'), Reason::kRowRejected, "limit of 16 KiB");
}

TEST(CsvRows, AWideCellComesInPieces) {
  std::string wide;
  for (int i = 0; i < 250'000; ++i) wide += fmt::format("{}é\n", i);
  EXPECT_EQ(
      Import(fmt::format("a,x,größe\nb,,c\n\"{0}\",\"{0}\",d\ne,,\"{0}\"", wide), {}, Texts()).rows,
      fmt::format("b|c/{0}|d/e|{0}", wide));
}

TEST(CsvConventions, ALaterCellSettlesAnEarlierOne) {
  EXPECT_EQ(Import("id;price;day\n1;1.234;01/02/2024\n2;0,5;02/13/2024").rows,
            "1|1234|2024-01-02/2|0.5|2024-02-13");
  EXPECT_EQ(Import("id;price;day\n1;1.234;01/02/2024\n2;0.5;13/02/2024").rows,
            "1|1.234|2024-02-01/2|0.5|2024-02-13");
  ExpectRefusal("id;price\n1,234;0,5", Reason::kRowRejected, "line 2: \"1,234\" in the column id");
}

TEST(CsvConventions, OtherColumnsAndCustomSettleTheRestWithANote) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"id;price\n1.000;0,5", "1000|0.5"},
      {"id,price\n1,1.234", "1|1.234"},
      {"id\n\"1,000\"\n\"2,500\"", "1000/2500"},
      {"id;day\n1;01.02.2024", "1|2024-02-01"},
  };
  for (const auto& [text, rows] : cases) {
    const Outcome outcome = Import(text);
    EXPECT_EQ(outcome.rows, rows);
    EXPECT_THAT(outcome.notes, HasSubstr("are read with"));
  }
}

TEST(CsvConventions, ADoubtNamesItsLineAndItsOption) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"id;price\n1;2\n2;1.234",
       "line 3: \"1.234\" in the column price could have a decimal point"},
      {"id,price\n1,\"1,234\"", "set csv.decimalMark (--decimal-mark) to Point or Comma"},
      {"id\n1.000", "--decimal-mark"},
      {"id,day\n1,01/02/2024", "set csv.dateOrder (--date-order) to DMY or MDY"},
      {"id;price\n1;0.5\n2;0,5", "line 3: \"0,5\" in the column price has a decimal comma, but"},
      {"id,day\n1,1/13/2024\n2,13/1/2024", "on line 2 has the month first"},
      {"id,item_name\n1,NULL", "--null-text"},
      {"id,item_name\n1,\\N", "--backslash-escapes"},
      {"\"id\",\"item_name\"\n\"1\",\"NULL\"", "--null-text"},
  };
  for (const auto& [text, phrase] : cases) ExpectRefusal(text, Reason::kUnsupportedDump, phrase);
  ExpectRefusal("t\n2024-01-01 00:00Z\n2024-01-01 00:00", Reason::kUnsupportedDump,
                "line 3: the TIMESTAMP", {}, {ColumnOfType("t", "timestamp")});
}

TEST(CsvConventions, EmptyCellsAndNulls) {
  const std::string text = "id,item_name,price\n1,,\n2,\"\",\"\"\n3,NA,NULL\n4,\"NA\",\\N";
  EXPECT_EQ(Import(text).rows, "1|-|-/2||-/3|NA|-/4|NA|-");
  EXPECT_EQ(Import(text, {.null_text = "NA"}).rows, "1||-/2||-/3|-|-/4|NA|-");
  EXPECT_EQ(Import(text, {.empty_cells = EmptyCells::kAsNull}).rows, "1|-|-/2|-|-/3|NA|-/4|NA|-");
  EXPECT_EQ(Import(text, {.empty_cells = EmptyCells::kAsText}).rows, "1||-/2||-/3|NA|-/4|NA|-");
  EXPECT_EQ(Import("\"id\",\"item_name\"\n\"1\",\"\"").rows, "1|-");
  EXPECT_EQ(Import("id,item_name\n1,NULL", {.null_text = ""}).rows, "1|NULL");
  EXPECT_EQ(Import("id\titem_name\n1\t\\N\n2\t\n3\t\\\\N", {.backslash_escapes = true}).rows,
            "1|-/2|/3|\\N");
  ExpectRefusal("id,price\n,1", Reason::kRowRejected, "the column is NOT NULL");
}

}  // namespace
}  // namespace headroom::csv
