#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <numeric>
#include <thread>

#include "engine/governor/admission.h"
#include "engine/governor/ramp.h"
#include "engine/governor/rendezvous.h"
#include "engine/governor/worker_pool.h"
#include "tests/unit/engine/helpers.h"

namespace headroom {
namespace {

constexpr std::chrono::milliseconds kTick(1);

// Returns once the statement waits for `reason`, and yields its ticket when it is admitted.
std::future<Admission::Ticket> Queue(Admission& admission, Cost cost, std::string_view reason) {
  auto ticket =
      std::async(std::launch::async, [&admission, cost] { return admission.Admit(cost, {}); });
  while (admission.WaitingFor().empty() && ticket.wait_for(kTick) != std::future_status::ready) {
  }
  EXPECT_EQ(admission.WaitingFor(), reason);
  return ticket;
}

TEST(Admission, NeverReservesMoreThanTheRoom) {
  Admission admission({.room = 100});
  std::atomic<Bytes> reserved = 0;
  std::vector<std::jthread> threads;
  for (Bytes cost = 10; cost <= 80; cost += 10) {
    threads.emplace_back([&, cost] {
      for (int i = 0; i < 200; ++i) {
        const auto ticket = admission.Admit({cost}, {});
        EXPECT_LE(reserved += cost, 100);
        std::this_thread::yield();
        reserved -= cost;
      }
    });
  }
}

TEST(Admission, FollowsTheServersFreeMemory) {
  Admission admission({.room = 100});
  EXPECT_EQ(admission.Slots(20), 5);
  admission.SetFreeMemory({0, 0});
  EXPECT_EQ(admission.Slots(20), 1);
  const auto only = admission.Admit({20}, {});
  auto parked = Queue(admission, {20}, "ServerMemory");
  admission.SetFreeMemory({60, 60});
  parked.get();
  EXPECT_EQ(admission.Slots(20), 2);
}

TEST(Admission, WideRowsTakeTurnsWhereTheLimitIsUnknown) {
  Admission admission({.room = 100, .one_wide_at_a_time = true});
  auto wide = admission.Admit({10, Cost::Kind::kWide}, {});
  const auto narrow = admission.Admit({10}, {});
  auto second = Queue(admission, {10, Cost::Kind::kWide}, "WideRowLane");
  const auto passing = admission.Admit({10}, {});
  EXPECT_EQ(admission.charged(), 30);
  wide.reset();
  second.get();
}

TEST(Admission, AGuessLeavesRoomForNarrowStatementsOnly) {
  Admission admission({.room = 90});
  auto probe = admission.Admit({1000, Cost::Kind::kUnknown}, {});
  const auto narrow = admission.Admit({20}, {});
  auto second = Queue(admission, {1000, Cost::Kind::kUnknown}, "WideRowLane");
  probe.reset();
  second.get();
}

TEST(Admission, AWideRowGivesUpOnMemoryThatStaysTaken) {
  Admission admission({.room = 100, .short_patience = kTick, .patience = kTick});
  admission.SetFreeMemory({50, 50});
  EXPECT_THAT(
      [&] { return admission.Admit({.bytes = 60, .kind = Cost::Kind::kWide, .needed = 60}, {}); },
      Fails(Reason::kInterrupted, "other load"));
}

TEST(Admission, AWideRowWaitsForTheSafeEstimateOnlyWhereThatCanHelp) {
  const Cost row{.bytes = 60, .kind = Cost::Kind::kWide, .needed = 60};
  Admission busy({.room = 100, .idle_free = 100});
  busy.SetFreeMemory({.warm = 50, .now = 90});
  auto waiting = Queue(busy, row, "ServerMemory");
  busy.SetFreeMemory({.warm = 60, .now = 100});
  waiting.get();

  Admission tight({.room = 10, .idle_free = -20});
  tight.SetFreeMemory({.warm = -20, .now = 90});
  Queue(tight, row, "").get();
}

TEST(Admission, ChargesWhatSessionsWereMeasuredToTake) {
  Admission admission({.room = 100});
  admission.SetSurcharge(40);
  EXPECT_EQ(admission.Slots(20), 1);
  auto first = admission.Admit({20}, {});
  auto second = Queue(admission, {20}, "ServerMemory");
  first.reset();
  second.get();
}

TEST(Ramp, DoublesOnlyOnceTheLastStepHasShownItsCost) {
  const Ramp::Clock::time_point start;
  Ramp ramp(6, std::chrono::seconds(1), {0, start});
  EXPECT_EQ(ramp.width(), 1);
  EXPECT_FALSE(ramp.IsDue({0, start + kTick}));
  EXPECT_TRUE(ramp.IsDue({1, start + kTick}));
  EXPECT_TRUE(ramp.IsDue({0, start + std::chrono::seconds(1)}));
  std::vector<int> widths;
  for (const int affordable : {9, 3, 9, 1, 9, 9, 9}) {
    ramp.Step(affordable, {1, start});
    widths.push_back(ramp.width());
  }
  EXPECT_EQ(widths, std::vector({2, 3, 6, 1, 2, 4, 6}));
  EXPECT_FALSE(ramp.IsDue({2, start}));
}

TEST(GrowthToCome, GoesOnAsTheFirstUnitsDidUpToTheCachesSize) {
  EXPECT_EQ(GrowthToCome(30, 3, 5, 250), 50);
  EXPECT_EQ(GrowthToCome(30, 3, 1000, 250), 2500);
  EXPECT_EQ(GrowthToCome(-30, 3, 5, 250), 0);
  EXPECT_EQ(GrowthToCome(30, 0, 5, 250), 0);
}

TEST(WorkerPool, ANarrowPoolStartsWithTheCostliestAndKeepsToOneWorker) {
  WorkerPool pool(4, {});
  std::vector<std::pair<int, Bytes>> runs;
  for (const Bytes cost : {1, 2, 9, 3})
    pool.Submit([&, cost](int worker) { runs.emplace_back(worker, cost); }, cost);
  pool.PutCostliestFirst();
  pool.SetWidth(1);
  pool.Run([] {}, kTick);
  EXPECT_EQ(runs, (std::vector<std::pair<int, Bytes>>{{0, 9}, {0, 1}, {0, 2}, {0, 3}}));
}

TEST(WorkerPool, AWorkerThatGetsNoConnectionMakesRoomForTheNext) {
  WorkerPool pool(3, {});
  int ran_on = -1;
  pool.Submit([&](int worker) {
    if (worker < 2) throw TooManyConnections(Reason::kHostUnreachable, "none left");
    ran_on = worker;
  });
  pool.SetWidth(1);
  pool.Run([] {}, kTick);
  EXPECT_EQ(ran_on, 2);
}

TEST(WorkerPool, RunsTheUnitsThatUnitsSubmit) {
  WorkerPool pool(4, {});
  std::atomic<int> runs = 0;
  for (int i = 0; i < 50; ++i) pool.Submit([&](int) { pool.Submit([&](int) { ++runs; }); });
  pool.Run([] {}, kTick);
  EXPECT_EQ(runs, 50);
}

// The counters are plain integers, so ThreadSanitizer reports two units that share a worker.
TEST(WorkerPool, UnitsUnderAdmissionNeverShareAWorkerOrPassTheRoom) {
  WorkerPool pool(8, {});
  Admission admission({.room = 30});
  std::vector<int> runs(8);
  std::atomic<int> inside = 0;
  for (int i = 0; i < 2000; ++i) {
    pool.Submit([&](int worker) {
      const Admission::Ticket ticket = admission.Admit({10}, {});
      EXPECT_LE(++inside, 3);
      ++runs[worker];
      std::this_thread::yield();
      --inside;
    });
  }
  pool.Run([&] { EXPECT_LE(admission.Slots(10), 3); }, kTick);
  EXPECT_EQ(std::reduce(runs.begin(), runs.end()), 2000);
}

TEST(WorkerPool, TheFirstFailureStopsTheOthers) {
  const std::stop_source stop;
  Admission admission({.room = 1});
  const auto taken = admission.Admit({1}, {});
  WorkerPool pool(2, stop);
  pool.Submit([&](int) { const auto ticket = admission.Admit({1}, stop.get_token()); });
  pool.Submit([](int) { throw Error(Reason::kStorageFailed, "full"); });
  pool.Submit([](int) { FAIL() << "it ran after the failure"; });
  EXPECT_THAT([&] { pool.Run([] {}, kTick); }, Fails(Reason::kStorageFailed));
}

TEST(WorkerPool, ALostWorkersUnitMovesOnUntilNoneIsLeft) {
  for (const int losses : {2, 3}) {
    WorkerPool pool(3, {});
    std::vector<int> workers;
    pool.Submit([&](int worker) {
      workers.push_back(worker);
      if (std::ssize(workers) <= losses)
        throw WorkerLost{std::make_exception_ptr(Error(Reason::kServerLost, "gone"))};
    });
    const auto run = [&] { pool.Run([] {}, kTick); };
    EXPECT_EQ(testing::Value(run, Fails(Reason::kServerLost)), losses == 3);
    EXPECT_THAT(workers, testing::UnorderedElementsAre(0, 1, 2));
  }
}

TEST(Rendezvous, HoldsEachWorkerUntilAllHaveCome) {
  Rendezvous rendezvous(std::chrono::hours(1), 1000);
  for (int round = 0; round < 3; ++round) {
    const auto first = std::async(std::launch::async, [&] { rendezvous.Meet(3); });
    const auto second = std::async(std::launch::async, [&] { rendezvous.Meet(3); });
    EXPECT_EQ(first.wait_for(10 * kTick), std::future_status::timeout);
    EXPECT_EQ(second.wait_for(kTick), std::future_status::timeout);
    rendezvous.Meet(3);
  }
}

TEST(Rendezvous, WaitsForNobodyAfterTheLastCall) {
  Rendezvous rendezvous(std::chrono::hours(1), 2);
  const auto first = std::async(std::launch::async, [&] { rendezvous.Meet(4); });
  EXPECT_EQ(first.wait_for(20 * kTick), std::future_status::timeout);
  rendezvous.Meet(4);
  EXPECT_EQ(first.wait_for(std::chrono::minutes(1)), std::future_status::ready);
}

TEST(Rendezvous, LetsSomePassAfterAWaitInVain) {
  Rendezvous rendezvous(500 * kTick, 1000);
  const auto waits = [&] {
    return std::async(std::launch::async, [&] { rendezvous.Meet(2); }).wait_for(400 * kTick) ==
           std::future_status::timeout;
  };
  rendezvous.Meet(2);
  for (int pass = 0; pass < Rendezvous::kPassesAfterMiss; ++pass) EXPECT_FALSE(waits());
  const auto start = std::chrono::steady_clock::now();
  rendezvous.Meet(2);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 500 * kTick);
}

}  // namespace
}  // namespace headroom
