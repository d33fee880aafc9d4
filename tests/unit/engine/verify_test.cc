#include <gtest/gtest.h>

#include "engine/verify/row_digest.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

TEST(HashValue, IgnoresOnlyTheSpelling) {
  const std::vector<std::tuple<Spelling, std::string, std::string, bool>> cases = {
      {Spelling::kDigits, "00040", "40.00", true},
      {Spelling::kDigits, "40", "4", false},
      {Spelling::kDigits, "0.10", "1.0", false},
      {Spelling::kDigits, "10:00:00", "10:00:00.000", true},
      {Spelling::kDigits, "10:00:10", "10:00:01", false},
      {Spelling::kFloat, "0.1", "0.10000000149011612", true},
      {Spelling::kFloat, "1234567", "1234570", false},
      {Spelling::kDouble, "1e25", "1e+25", true},
      {Spelling::kDouble, "0.1", "0.10000000000000002", false},
      {Spelling::kJson, R"({"a":1,"bb":["\u00e9",-2]})", R"({"bb": ["é", -2.0], "a": 1e0})", true},
      {Spelling::kJson, R"({"a":1,"b":2})", R"({"a":2,"b":1})", false},
      {Spelling::kJson, "[1,2]", "[2,1]", false},
      {Spelling::kJson, "[[],1]", "[[1]]", false},
      {Spelling::kJson, "[]", "{}", false},
      {Spelling::kJson, "1", R"("1")", false},
      {Spelling::kJson, "-1", "18446744073709551615", false},
      {Spelling::kJson, "[1", "[1,", false},
      {Spelling::kBytes, "a", "a ", false},
  };
  for (const auto& [spelling, a, b, same] : cases) {
    EXPECT_EQ(HashValue(spelling, a) == HashValue(spelling, b), same) << a << " and " << b;
  }
}

// Each value is given in pieces of that size.
Digest DigestOf(const std::vector<std::vector<std::optional<std::string>>>& rows,
                size_t piece = 1) {
  const std::vector<DigestColumn> columns = {{"a"}, {"b"}};
  RowDigester digester(columns);
  for (const auto& row : rows) {
    digester.BeginRow();
    for (const auto& value : row) {
      if (!value) {
        digester.Null();
        continue;
      }
      digester.BeginValue();
      for (size_t at = 0; at < value->size(); at += piece)
        digester.Append(value->substr(at, piece));
      digester.EndValue();
    }
    digester.EndRow();
  }
  return digester.digest();
}

TEST(RowDigester, CountsRepeatsButNeitherOrderNorPieces) {
  const std::string wide(RowDigester::kLongestParsed + 9, 'x');
  const Digest dump = DigestOf({{"1", wide}, {"2", ""}, {"2", ""}}, 1000);
  const auto difference = [&](const Digest& table) {
    return DescribeDifference(dump, table, {"a", "b"});
  };
  Digest parts = DigestOf({{"2", ""}, {"1", wide}}, wide.size());
  EXPECT_EQ(difference(parts), "holds 2 rows where the dump has 3");
  EXPECT_EQ(difference(parts += DigestOf({{"2", ""}})), "");
  EXPECT_THAT(difference(DigestOf({{"1", wide}, {"2", ""}, {"2", std::nullopt}})),
              testing::EndsWith("in b"));
  EXPECT_THAT(difference(DigestOf({{"2", wide}, {"1", ""}, {"2", ""}})),
              testing::EndsWith("in other rows"));
}

}  // namespace
}  // namespace headroom
