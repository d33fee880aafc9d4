#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <chrono>

#include "engine/source/csv/values/numbers.h"
#include "engine/source/csv/values/value_reader.h"
#include "tests/unit/engine/helpers.h"

namespace headroom::csv {
namespace {

std::string ValueIn(const std::string& type, const std::string& text,
                    const CsvOptions& options = {}) {
  const std::vector columns{ColumnOfType("c", type)};
  const Conventions conventions;
  Findings findings;
  const Cell cell{.text = text, .line = 1};
  ValueReader reader(columns, options, /*comma_separated=*/false, conventions, findings);
  const std::string value(reader.Read(cell, 0).value_or("(null)"));
  return findings.votes[0].doubt ? "(doubt)" : value;
}

struct Case {
  std::string type;
  std::string text;
  std::string expected;
};

void ExpectValues(const std::vector<Case>& cases, const CsvOptions& options = {}) {
  for (const Case& one : cases)
    EXPECT_EQ(ValueIn(one.type, one.text, options), one.expected) << one.text;
}

void ExpectRefusals(const std::vector<Case>& cases, const CsvOptions& options = {}) {
  for (const Case& one : cases) {
    EXPECT_THAT([&] { ValueIn(one.type, one.text, options); },
                Fails(Reason::kRowRejected, one.expected))
        << one.text;
  }
}

TEST(CsvNumbers, ThatFitAsTheyAreWouldComeOutTheSame) {
  for (const char* type : {"tinyint", "smallint", "mediumint", "int", "bigint", "int unsigned"}) {
    const TargetColumn column = ColumnOfType("c", type);
    EXPECT_TRUE(FitsAsItIs("10", column)) << type;
    for (const char* other : {"", "01", "-1", "1e2", "1 2"})
      EXPECT_FALSE(FitsAsItIs(other, column)) << other;
    for (std::string nines = "9"; FitsAsItIs(nines, column); nines += '9')
      EXPECT_EQ(FitNumber(ParseNumber(nines, DecimalMark::kPoint).value(), column), nines);
  }
  for (const char* type : {"year", "bit(32)", "decimal(1,0)"})
    EXPECT_FALSE(FitsAsItIs("10", ColumnOfType("c", type))) << type;
}

TEST(CsvNumbers, AreReadAsPeopleWriteThem) {
  const std::string money = "decimal(12,3)";
  ExpectValues({
      {money, "1,234.50", "1234.5"},
      {money, "1.234,50", "1234.5"},
      {money, "1\u00A0234\u202F567,5", "1234567.5"},
      {money, "1'234.5", "1234.5"},
      {money, "12,34,567", "1234567"},
      {money, "0,125", "0.125"},
      {money, "1234,567", "1234.567"},
      {money, " −.05 ", "-0.05"},
      {money, "(12.5)", "-12.5"},
      {money, "12,5-", "-12.5"},
      {money, "-0.00", "0"},
      {money, "1.2345E+03", "1234.5"},
      {money, "1,234", "(doubt)"},
      {money, "1.000", "(doubt)"},
      {money, "", "(null)"},
      {money, "NULL", "(null)"},
      {"int", "+007", "7"},
      {"int", "12.0", "12"},
      {"int", "-2147483648", "-2147483648"},
      {"bigint unsigned", "18446744073709551615", "18446744073709551615"},
      {"tinyint(1)", "TRUE", "1"},
      {"tinyint(1)", "no", "0"},
      {"bit(1)", "True", "\x01"},
      {"bit(10)", "513", "\x02\x01"},
      {"bit(8)", "00000001", "\x01"},
      {"bit(8)", "101", "e"},
      {"year", "0", "0000"},
      {"double", "1,5e-300", "15e-301"},
  });
  ExpectValues({{money, "1,234", "1.234"}, {money, "1.234", "1234"}},
               {.decimal_mark = DecimalMark::kComma});
}

TEST(CsvNumbers, AreNeverChangedToFit) {
  ExpectRefusals({
      {"int", "1.5", "more decimals"},
      {"int", "2147483648", "outside the range of int"},
      {"int unsigned", "-1", "outside the range"},
      {"bigint", "99999999999999999999", "outside the range"},
      {"bigint", "1.23457E+11", "how a spreadsheet shortens"},
      {"decimal(4,2)", "100", "outside the range"},
      {"decimal(4,2)", "0.125", "more decimals"},
      {"float(7,2)", "0.125", "more decimals"},
      {"float", "1e39", "outside the range"},
      {"double", "1e-400", "outside the range"},
      {"bit(2)", "4", "outside the range"},
      {"year", "24", "write the year with four digits"},
      {"bit(8)", "00000101", "could be bits"},
      {"year", "1900", "outside the range"},
      {"datetime", "2024-01-31 25:00", "a date and a time"},
  });
  for (const char* text : {"n/a", "NaN", "#DIV/0!", "$5", "5%", "5 kg", "1,2,3", "1.23.456", "1 2",
                           "1,23.4", "-", ".", "--1", "-1-", "(1", "1e", "0x10", "１２", "true"}) {
    ExpectRefusals({{"double", text, "is not a number"}});
  }
  ExpectRefusals({{"double", "1,5", "the point of csv.decimalMark"}},
                 {.decimal_mark = DecimalMark::kPoint});
}

TEST(CsvNumbers, AnyAmountSurvivesAnyPairOfMarks) {
  EXPECT_TRUE(rc::check([](int64_t whole) {
    const bool comma = *rc::gen::arbitrary<bool>();
    const auto group = *rc::gen::element<std::string>("", " ", "'", comma ? "." : ",");
    const int cents = 10 * *rc::gen::inRange(0, 10) + *rc::gen::inRange(1, 10);
    std::string text = std::to_string(whole);
    for (auto at = std::ssize(text) - 3; at > (whole < 0 ? 1 : 0); at -= 3) text.insert(at, group);
    RC_ASSERT(ValueIn("decimal(30,2)", fmt::format("{}{}{:02}", text, comma ? ',' : '.', cents)) ==
              fmt::format("{}.{:02}", whole, cents));
  }));
}

TEST(CsvDates, AreReadAsPeopleWriteThem) {
  for (const char* text :
       {"2024-01-31", "2024/1/31", "20240131", "31/01/2024", "1/31/2024", "31.01.2024",
        "31 Jan 2024", "31-JAN-2024", "Jan. 31, 2024", "Wednesday, January 31st, 2024",
        "2024年1月31日", "2024. 1. 31.", "2024-01-31 00:00:00", "1/31/2024 12:00 AM"}) {
    ExpectValues({{"date", text, "2024-01-31"}});
  }
  ExpectValues({
      {"date", "01/02/2024", "(doubt)"},
      {"date", "02/02/2024", "2024-02-02"},
      {"date", "0000-00-00", "0000-00-00"},
      {"datetime", "2024-01-31", "2024-01-31 00:00:00"},
      {"datetime", "1/31/2024, 2:30:05\u202FPM", "2024-01-31 14:30:05"},
      {"datetime(3)", "2024-01-31T14:30:05.120000Z", "2024-01-31 14:30:05.12"},
      {"timestamp", "2024-03-01T00:15:00+05:30", "2024-02-29 18:45:00"},
      {"timestamp", "2023-12-31 23:00:00-08", "2024-01-01 07:00:00"},
      {"time", "9:05", "09:05:00"},
      {"time", "12:30 pm", "12:30:00"},
      {"time(1)", "-100:00:00,5", "-100:00:00.5"},
  });
  ExpectValues({{"date", "01/02/2024", "2024-01-02"},
                {"date", "1/2/70", "1970-01-02"},
                {"date", "2024-02-01", "2024-02-01"},
                {"date", "1-Feb-69", "2069-02-01"}},
               {.date_order = DateOrder::kMdy});
  ExpectValues({{"date", "24/01/02", "2024-01-02"}}, {.date_order = DateOrder::kYmd});
}

TEST(CsvDates, AreNeverChangedToFit) {
  ExpectRefusals({
      {"date", "2023-02-29", "not a date"},
      {"date", "2024-00-10", "not a date"},
      {"date", "13/13/2024", "not a date"},
      {"date", "Jan 2024", "not a date"},
      {"date", "45322", "count of days"},
      {"date", "2024-01-31 08:00", "has a time of day"},
      {"datetime", "2024-01-31 24:00", "not a date"},
      {"datetime", "2024-01-31 13:00 PM", "not a date"},
      {"datetime", "2024-01-31 08:00 EST", "not a date"},
      {"datetime", "2024-01-31 08:00:00.5", "finer fraction"},
      {"datetime", "2024-01-31T08:00:00+01:00", "has a time zone"},
      {"time", "1230", "not a time"},
      {"time", "839:00", "not a time"},
  });
  ExpectRefusals({{"date", "1/31/2024", "in the order DMY"}}, {.date_order = DateOrder::kDmy});
  for (const char* text : {"1/31/24", "31-Jan-24", "99/01/31"})
    EXPECT_THAT([&] { ValueIn("date", text); }, Fails(Reason::kUnsupportedDump, "two digits"));
}

TEST(CsvDates, AnyDayIsReadRightOrIsInDoubt) {
  EXPECT_TRUE(rc::check([] {
    const std::chrono::year_month_day date{
        std::chrono::sys_days(std::chrono::days(*rc::gen::inRange(-30'000, 30'000)))};
    const auto [year, month, day] =
        std::tuple(int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
    const bool day_first = *rc::gen::arbitrary<bool>();
    const std::string text =
        fmt::format("{}/{}/{}", day_first ? day : month, day_first ? month : day, year);
    const std::string iso = fmt::format("{}-{:02}-{:02}", year, month, day);
    RC_ASSERT(ValueIn("date", text) == (day <= 12 && day != month ? "(doubt)" : iso));
    RC_ASSERT(ValueIn("date", text,
                      {.date_order = day_first ? DateOrder::kDmy : DateOrder::kMdy}) == iso);
  }));
}

TEST(CsvMembers, AreNamedNotNumbered) {
  ExpectValues({
      {"enum('a''s','B\\\\','2')", " A'S", "a's"},
      {"enum('a''s','B\\\\','2')", "b\\", "B\\"},
      {"enum('a''s','B\\\\','2')", "2", "2"},
      {"enum('a')", "", "(null)"},
      {"set('a','b','c')", "c, A,c", "a,c"},
      {"json", "null", "null"},
      {"json", "", "(null)"},
  });
  ExpectRefusals({{"enum('a','b')", "1", "is not in enum('a','b')"},
                  {"set('a','b')", "3", "is not in"},
                  {"set('a','b')", "a,,b", "is not in"}});
}

}  // namespace
}  // namespace headroom::csv
