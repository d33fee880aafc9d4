#include <gmock/gmock.h>

#include <set>

#include "engine/base/error.h"
#include "engine/mask/masker.h"

namespace headroom {
namespace {

std::string Masked(std::string_view type, MaskKind kind, std::string_view value,
                   uint32_t length = 64) {
  static Masker masker("a key that only these tests know");
  const Column column = DescribeColumn("c", type, length, type == "varchar" ? "utf8mb4" : "");
  return std::string(masker.Mask(column, {kind, length}, value));
}

// Copies of different nights agree only while these stay.
TEST(MaskerTest, ResultsNeverChange) {
  EXPECT_EQ(Masked("varchar", MaskKind::kHash, "ann"), "rin5sa2xwj23gn3uwbi2idxbx");
  EXPECT_EQ(Masked("varchar", MaskKind::kEmail, "ann@real.org"),
            "nupuve.5335p5rfg6zwymsatckl@example.com");
  EXPECT_EQ(Masked("varchar", MaskKind::kName, "Ann Park"), "Jusarol Selabi");
  EXPECT_EQ(Masked("varchar", MaskKind::kDigits, "DE89 3704 0044 0532 0130 00"),
            "YR84 3805 1142 0343 5932 30");
  EXPECT_EQ(Masked("int", MaskKind::kHash, "-123456"), "-809638");
  EXPECT_EQ(Masked("date", MaskKind::kDateShift, "1985-03-04"), "1985-04-25");
}

TEST(MaskerTest, IntegersArePermutedWithinTheirTypes) {
  for (const auto& [least, most] : {std::pair(-128, 127), {0, 255}, {-32768, 32767}}) {
    std::set<int64_t> results;
    int unchanged = 0;
    for (int number = least; number <= most; ++number) {
      const int64_t result = std::stoll(Masked("int", MaskKind::kHash, std::to_string(number)));
      results.insert(result);
      unchanged += result == number ? 1 : 0;
    }
    EXPECT_EQ(std::tuple(*results.begin(), *results.rbegin(), std::ssize(results), unchanged),
              std::tuple(least, most, most - least + 1, 1));
  }
  EXPECT_EQ(Masked("bigint", MaskKind::kHash, "18446744073709551615").size(), 20U);
  EXPECT_LE(std::stoll(Masked("bigint", MaskKind::kHash, "-9223372036854775808")),
            -1'000'000'000'000'000'000);
}

TEST(MaskerTest, DecimalsStayApartAndSpeltAsAServerWould) {
  std::set<std::string> results;
  for (int cents = 0; cents < 20'000; ++cents) {
    const std::string result =
        Masked("decimal", MaskKind::kDigits, fmt::format("{}.{:02}", cents / 100, cents % 100));
    EXPECT_EQ(fmt::format("{:.2f}", std::stod(result)), result);
    results.insert(result);
  }
  EXPECT_EQ(results.size(), 20'000U);
}

TEST(MaskerTest, DigitsIgnoreWhatACollationMayIgnore) {
  const auto digits = [](std::string_view value) {
    return Masked("varchar", MaskKind::kDigits, value);
  };
  EXPECT_EQ(digits("ab12 "), digits("ab12") + " ");
  EXPECT_EQ(ToLower(digits("AB12")), digits("ab12"));
  EXPECT_THAT(digits("王-é7"), testing::MatchesRegex("[a-z]-[a-z][0-9]"));
}

TEST(MaskerTest, ATimestampStaysWithinItsRange) {
  for (int day = 1; day <= 19; ++day) {
    const std::string moment = fmt::format("2038-01-{:02} 03:00:00", day);
    EXPECT_EQ(Masked("timestamp", MaskKind::kDateShift, moment) < "2038-01-19", day < 19);
  }
  for (const char* kept : {"0000-00-00", "1970-01-01", "1985-00-00"})
    EXPECT_EQ(Masked("date", MaskKind::kDateShift, kept), kept);
}

}  // namespace
}  // namespace headroom
