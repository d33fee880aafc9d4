#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

#include "engine/base/units.h"

namespace headroom {

// A unit throws this when its worker can do no more. The unit moves to another worker; when none is
// left, the pool fails with `cause`. TooManyConnections has the same effect.
struct WorkerLost {
  std::exception_ptr cause;
};

// Runs independent units of work on a fixed number of threads. A unit may submit more.
class WorkerPool {
 public:
  // `worker` is from 0 to threads - 1, and no two running units have the same.
  using Unit = std::function<void(int worker)>;

  struct Count {
    int64_t done = 0;
    int64_t waiting = 0;
  };

  // The first failure requests `stop`, which ends the other units.
  WorkerPool(int threads, std::stop_source stop)
      : lost_(threads), width_(threads), stop_(std::move(stop)) {}

  // Queues a unit. `cost` matters only to PutCostliestFirst().
  void Submit(Unit unit, Bytes cost = 0);

  // Moves the costliest unit to the front of the queue. The others keep their order.
  void PutCostliestFirst();
  // Gives `task` a thread of its own, on which it counts as a running unit. Call it before Run().
  void Accompany(std::function<void()> task) { companion_ = std::move(task); }

  // Lets only `width` workers take units, and always the same ones, so that the others' sessions
  // cost the server nothing. Units that run are left to finish.
  void SetWidth(int width);

  // Returns once every unit has run, or throws the first failure once every thread has ended.
  // Meanwhile it calls `tick` on this thread, at the start and then every `period`.
  void Run(const std::function<void()>& tick, std::chrono::milliseconds period);

  // Returns the number of workers that have not been lost.
  int workers() const;
  Count units() const;

 private:
  struct Entry {
    Unit unit;
    Bytes cost = 0;
  };

  void Work(int worker);
  void RunCompanion();
  void Lose(int worker, Unit unit, std::exception_ptr cause);
  void Fail(std::exception_ptr failure);
  // The caller of these must hold the mutex.
  bool Drained() const { return queue_.empty() && running_ == 0; }
  bool MayTake(int worker) const;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Entry> queue_;
  std::vector<bool> lost_;  // It is indexed by worker.
  int width_;
  int running_ = 0;
  int64_t done_ = 0;
  std::function<void()> companion_;
  std::stop_source stop_;
  std::exception_ptr failure_;
};

}  // namespace headroom
