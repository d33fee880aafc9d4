#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <numeric>
#include <thread>

#include "engine/governor/admission.h"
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
  admission.SetFreeMemory(0);
  EXPECT_EQ(admission.Slots(20), 1);
  const auto only = admission.Admit({20}, {});
  auto parked = Queue(admission, {20}, "ServerMemory");
  admission.SetFreeMemory(60);
  parked.get();
  EXPECT_EQ(admission.Slots(20), 2);
}

TEST(Admission, WideRowsTakeTurnsWhereTheLimitIsUnknown) {
  Admission admission({.room = 100, .one_wide_at_a_time = true});
  auto wide = admission.Admit({10, Cost::Kind::kWide}, {});
  const auto narrow = admission.Admit({10}, {});
  auto second = Queue(admission, {10, Cost::Kind::kWide}, "WideRowLane");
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
  Admission admission({.room = 100, .patience = kTick});
  admission.SetFreeMemory(50);
  EXPECT_THAT(
      [&] {
        return admission.Admit({60, Cost::Kind::kWide}, {});
      },
      Fails(Reason::kInterrupted, "other load"));
}

TEST(WorkerPool, RunsTheUnitsThatUnitsSubmit) {
  WorkerPool pool(4, {});
  std::atomic<int> runs = 0;
  for (int i = 0; i < 50; ++i) pool.Submit([&](int) { pool.SubmitFirst([&](int) { ++runs; }); });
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

}  // namespace
}  // namespace headroom
