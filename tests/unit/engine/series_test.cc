#include <gtest/gtest.h>

#include <algorithm>

#include "engine/series/prune_policy.h"
#include "engine/storage/location.h"

namespace headroom {
namespace {

using State = SeriesMember::State;
using std::chrono::days;

constexpr std::time_t kNow = 1'800'000'000;

SeriesMember Made(std::string name, double days_ago, State state = State::kComplete) {
  const std::time_t time = kNow - static_cast<std::time_t>(days_ago * 86400);
  return {std::move(name), state, "", time, time, {1, 2}, Content::kAll, "nightly"};
}

// The names of those that go, newest first.
std::string Removed(std::vector<SeriesMember> members, const PruneOptions& options) {
  std::ranges::sort(members, IsNewer);
  const std::vector<PruneDecision> decisions = DecidePrune(members, options, kNow);
  std::string names;
  for (size_t i = 0; i < members.size(); ++i) names += decisions[i].remove ? members[i].name : "";
  return names;
}

TEST(Prune, ADumpStaysWhileEitherLimitKeepsIt) {
  const std::vector members = {Made("c", 30), Made("a", 10), Made("d", 40), Made("b", 20)};
  EXPECT_EQ(Removed(members, {.keep_last = 2}), "cd");
  EXPECT_EQ(Removed(members, {.keep_last = 4}), "");
  EXPECT_EQ(Removed(members, {.max_age = days(30)}), "d");
  EXPECT_EQ(Removed(members, {.keep_last = 3, .max_age = days(25)}), "d");
  EXPECT_EQ(Removed(members, {.keep_last = 1, .max_age = days(25)}), "cd");
  EXPECT_EQ(Removed(members, {.keep_last = 9, .max_age = days(1)}), "");
  EXPECT_EQ(Removed(members, {.max_age = days(1)}), "bcd");
  EXPECT_EQ(Removed(members, {}), "");
  EXPECT_EQ(Removed(members, {.keep_last = 1, .keep = {"c"}}), "bd");
}

TEST(Prune, NothingButAGoodDumpOfTheSameThingsReplacesOne) {
  SeriesMember other = Made("x", 1);
  other.request = "by hand";
  SeriesMember schema = other;
  other.parts = {1, 3};
  schema.content = Content::kSchema;
  for (const SeriesMember& newer :
       {other, schema, Made("x", -1), Made("x", 1, State::kDamaged),
        Made("x", 1, State::kIncomplete), Made("x", 1, State::kAlien)}) {
    EXPECT_EQ(Removed({newer, Made("a", 50)}, {.keep_last = 1, .max_age = days(7)}), "");
  }
  SeriesMember after_a_drop = Made("x", 1);
  after_a_drop.parts = {1};
  EXPECT_EQ(Removed({after_a_drop, Made("a", 50), Made("b", 51)}, {.keep_last = 1}), "b");
  SeriesMember outlived = Made("a", 50);
  outlived.outlived = Made("", 31).started;
  EXPECT_EQ(Removed({after_a_drop, outlived}, {.keep_last = 1}), "a");
  other.parts = {1, 2, 3};
  EXPECT_EQ(Removed({other, Made("a", 50)}, {.keep_last = 1}), "a");
}

TEST(Prune, LeftoversGoOnceTheirRunIsSurelyOver) {
  const auto left = [](const char* name, double age) {
    return Made(name, age, State::kIncomplete);
  };
  EXPECT_EQ(Removed({Made("a", 0), left("b", 0.5), left("c", 2)}, {.keep_last = 9}), "c");
  EXPECT_EQ(Removed({left("a", 5), left("b", 6), Made("c", 7)}, {.keep_last = 9}), "b");
  EXPECT_EQ(Removed({left("a", 5), Made("b", 7)}, {.max_age = days(3)}), "a");
  EXPECT_EQ(Removed({left("a", 0), Made("b", 1)}, {.abandoned = {"a", "b"}}), "a");
  EXPECT_EQ(Removed({Made("a", 0, State::kHalfRemoved)}, {.keep_last = 9}), "a");
}

TEST(Place, AUrlKeepsItsOptionsAndANameStaysText) {
  EXPECT_EQ(LocationBelow("s3://b/p?region=r", "a?b"), "s3://b/p/a%3Fb?region=r");
  EXPECT_EQ(LocationBelow("", "a"), "a");
  EXPECT_EQ(LocationBelow("/backups/", "a"), "/backups/a");
  EXPECT_EQ(RelativeTo("s3://b", "s3://b/p/a"), "p/a");
  EXPECT_EQ(RelativeTo("/backups/", "/backups/a"), "a");
}

}  // namespace
}  // namespace headroom
