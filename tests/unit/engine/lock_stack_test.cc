#include "engine/extract/locks/lock_stack.h"

#include <gtest/gtest.h>

#include <set>

#include "engine/extract/chunks/chunker.h"
#include "engine/extract/chunks/result_pacer.h"

namespace headroom {
namespace {

// Tables 0 to 5, with a savepoint under every second one.
LockStack SixTables() {
  LockStack stack;
  for (size_t table = 0; table < 6; ++table) {
    if (table % 2 == 0) stack.Mark();
    stack.Push(table);
  }
  return stack;
}

LockStack::IsFinished Finished(std::set<size_t> tables) {
  return [tables = std::move(tables)](size_t table) { return tables.contains(table); };
}

TEST(LockStack, ACleanCutDropsNoUnfinishedTable) {
  const LockStack stack = SixTables();
  EXPECT_EQ(stack.CleanCut(Finished({})), std::nullopt);
  EXPECT_EQ(stack.CleanCut(Finished({5})), std::nullopt);
  EXPECT_EQ(stack.CleanCut(Finished({0, 1, 2, 3, 4})), std::nullopt);
  EXPECT_EQ(stack.CleanCut(Finished({3, 4, 5})), 4);
  EXPECT_EQ(stack.CleanCut(Finished({0, 2, 3, 4, 5})), 2);
}

TEST(LockStack, AFullCutDropsEveryFinishedTable) {
  const LockStack stack = SixTables();
  EXPECT_EQ(stack.FullCut(Finished({})), std::nullopt);
  EXPECT_EQ(stack.FullCut(Finished({3, 5})), 2);
  EXPECT_EQ(stack.FullCut(Finished({2})), 2);
  EXPECT_EQ(stack.FullCut(Finished({0})), 0);
}

TEST(LockStack, ASavepointOutlastsARollbackToIt) {
  LockStack stack = SixTables();
  stack.CutTo(2);
  EXPECT_TRUE(stack.IsMarked());
  EXPECT_EQ(stack.CleanCut(Finished({2, 3, 4, 5})), std::nullopt);
  for (const size_t table : {3, 4, 5}) stack.Push(table);
  EXPECT_EQ(stack.FullCut(Finished({5})), 2);
}

TEST(ResultPacer, PutsOffWhatWouldLeaveAResultUnreadForLong) {
  ResultPacer slow(kLeastReaderRate / 4, 1);
  EXPECT_EQ(slow.InResult(1000, std::chrono::seconds(1)), 1000);
  EXPECT_EQ(slow.InResult(1000, std::chrono::seconds(20)), 250);
  EXPECT_EQ(slow.Next(), 750);
  EXPECT_EQ(slow.Next(), 0);

  ResultPacer wide(kMiB, 2);
  EXPECT_EQ(wide.InResult(8 * kMiB, std::chrono::seconds(20)), 5 * kMiB);
  EXPECT_EQ(wide.Next(), 3 * kMiB);
}

TEST(LookAhead, WalksAKeyOnlyWhereItsPagesAreSoonReadAgain) {
  const Table large{.estimated_bytes = 10 * kGiB};
  const Plan plan{.threads = 8};
  EXPECT_TRUE(LookAheadFor(large, plan, kGiB, false).walks);
  EXPECT_FALSE(LookAheadFor(large, plan, kGiB, true).walks);
  EXPECT_FALSE(LookAheadFor(large, plan, 128 * kMiB, false).walks);
  EXPECT_FALSE(LookAheadFor(large, {.threads = 1}, kGiB, false).walks);
  EXPECT_TRUE(LookAheadFor({.estimated_bytes = kMiB}, plan, 128 * kMiB, true).walks);
}

}  // namespace
}  // namespace headroom
