#include <gtest/gtest.h>

#include "engine/base/ini.h"
#include "engine/extract/writer/folder_claim.h"
#include "engine/load/checkpoint/checkpoint.h"
#include "engine/runtime/hashed_options.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {

// This stands for a kind of job that has gained options.
struct FutureOptions {
  bool on_by_default = true;
  std::string text;
  std::optional<int> number;
  bool harmless = false;
};

constexpr auto OptionTable(std::type_identity<FutureOptions> /*tag*/) {
  constexpr Mutability kFixed = Mutability::kImmutable;
  return std::tuple{
      Option(&FutureOptions::on_by_default, "on", "", kFixed, Hashing::kHashed, ""),
      Option(&FutureOptions::text, "text", "", kFixed, Hashing::kHashed, ""),
      Option(&FutureOptions::number, "number", "", kFixed, Hashing::kHashed, ""),
      Option(&FutureOptions::harmless, "harmless", "", kFixed, Hashing::kNotHashed, "")};
}

namespace {

TEST(OptionTable, NeedsARowForEachMember) {
  constexpr auto kRows = OptionTable(std::type_identity<FutureOptions>());
  const auto& [on, text, number, harmless] = kRows;
  EXPECT_TRUE(internal::HasExactly(on, text, number, harmless));
  EXPECT_FALSE(internal::HasExactly(on, text, number));
  EXPECT_FALSE(internal::HasExactly(on, number, harmless));
  EXPECT_FALSE(internal::HasExactly(on, text, number, on));
}

TEST(HashedOptions, SpellsOnlyWhatDiffersFromTheDefault) {
  EXPECT_EQ(HashedOptions(FutureOptions()), "");
  EXPECT_EQ(HashedOptions(FutureOptions{.harmless = true}), "");
  EXPECT_EQ(HashedOptions(FutureOptions{false, "a`b", 0}), " on off text `a``b` number 0");
}

// Dumps of format version 1 hold a hash of this text.
TEST(OwnerFor, KeepsTheHashOfStoredDumps) {
  JobRequest request{.endpoint = {.host = "db", .port = 3306}, .tables = {"shop.*"}};
  const std::string pinned = request.endpoint.Address() + " sql zstd auto `shop.*`";
  EXPECT_EQ(OwnerFor(request).request, Checksum::Of(pinned));
  request.dump = {.content = Content::kData, .users = true, .where = {{"a.b", "x"}, {"c.d", "y"}}};
  EXPECT_EQ(OwnerFor(request).request,
            Checksum::Of(pinned + " content Data users where `a.b`,`x` where `c.d`,`y`"));
}

TEST(RunFor, KeepsTheFingerprintOfStoredCheckpoints) {
  const JobRequest request{.import = {.rename = {{"a", "b"}},
                                      .if_exists = IfExists::kAppend,
                                      .content = Content::kData,
                                      .csv = {.table = "a.t", .no_quotes = true}}};
  EXPECT_EQ(RunFor(request, "stored").fingerprint, "stored");
}

TEST(ForEachIniEntry, KeepsLongSectionsAndValuesAsWritten) {
  const std::string name = "`d`.`" + std::string(60, 't') + "]`";
  std::vector<std::string> entries;
  ForEachIniEntry("; no\r\n[a] # [b]\r\n Key = 'v' # c\r\nbare\n[" + name + "]\nrows=7",
                  [&](const IniEntry& entry) {
                    entries.push_back(fmt::format("{} {} {} {}", entry.line, entry.section,
                                                  entry.key, entry.value.value_or("-")));
                  });
  EXPECT_THAT(entries,
              testing::ElementsAre("3 a key 'v' # c", "4 a bare -", "6 " + name + " rows 7"));
}

}  // namespace
}  // namespace headroom
