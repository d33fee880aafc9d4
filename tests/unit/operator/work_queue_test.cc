#include "operator/kube/work_queue.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

#include "operator/kube/backoff.h"

namespace headroom::kube {
namespace {

using namespace std::chrono_literals;

Key Named(const std::string& name) { return {"Dump", "default", name}; }

// The names of all keys that are due, which the caller then holds.
std::string TakeDue(WorkQueue& queue) {
  queue.Add(Named("~"));
  std::string names;
  for (Key key; (key = queue.Take({}).value_or(Named("~"))).name != "~";) names += key.name;
  queue.Done(Named("~"));
  return names;
}

TEST(WorkQueueTest, GivesEachKeyOnceInTheOrderAdded) {
  WorkQueue queue;
  for (const char* name : {"b", "c", "b", "d"}) queue.Add(Named(name));
  EXPECT_EQ(TakeDue(queue), "bcd");
}

TEST(WorkQueueTest, AKeyAddedWhileHeldComesRoundOnceAfterwards) {
  WorkQueue queue;
  queue.Add(Named("a"));
  ASSERT_EQ(TakeDue(queue), "a");
  queue.Add(Named("a"));
  queue.Add(Named("a"));
  EXPECT_EQ(TakeDue(queue), "");
  queue.Done(Named("a"));
  EXPECT_EQ(TakeDue(queue), "a");
}

TEST(WorkQueueTest, TheEarlierOfTwoTimesCounts) {
  WorkQueue queue;
  queue.Add(Named("a"), 1h);
  EXPECT_EQ(TakeDue(queue), "");
  queue.Add(Named("a"));
  queue.Add(Named("a"), 1h);
  EXPECT_EQ(TakeDue(queue), "a");
}

TEST(WorkQueueTest, AChangeGoesBeforeAPollThatWasDueEarlier) {
  WorkQueue queue;
  queue.Add(Named("poll"), 1ms);
  std::this_thread::sleep_for(2ms);
  queue.Add(Named("change"));
  EXPECT_EQ(queue.Take({}), Named("change"));
  EXPECT_EQ(queue.Take({}), Named("poll"));
}

TEST(WorkQueueTest, AFailedKeyComesBack) {
  WorkQueue queue;
  queue.Add(Named("a"));
  ASSERT_EQ(TakeDue(queue), "a");
  queue.Retry(Named("a"));
  EXPECT_EQ(queue.Take({}), Named("a"));
}

TEST(WorkQueueTest, StoppingFreesAWaitingWorker) {
  WorkQueue queue;
  std::stop_source stop;
  auto taken = std::async(std::launch::async, [&] { return queue.Take(stop.get_token()); });
  stop.request_stop();
  EXPECT_EQ(taken.get(), std::nullopt);
}

TEST(BackoffTest, DoublesUpToTheLongestDelay) {
  EXPECT_EQ(Backoff(0, 1s, 30s), 1s);
  EXPECT_EQ(Backoff(3, 1s, 30s), 8s);
  EXPECT_EQ(Backoff(1000, 1s, 30s), 30s);
}

}  // namespace
}  // namespace headroom::kube
