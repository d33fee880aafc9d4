#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>

namespace headroom {

// Thrown by a unit whose worker can do no more. The unit moves to another worker; when none is
// left, the pool fails with `cause`.
struct WorkerLost {
  std::exception_ptr cause;
};

// Runs independent units of work on a fixed number of threads. A unit may submit more.
class WorkerPool {
 public:
  // `worker` is from 0 to threads - 1, and no two running units have the same.
  using Unit = std::function<void(int worker)>;

  // The first failure requests `stop`, which ends the other units.
  WorkerPool(int threads, std::stop_source stop) : threads_(threads), stop_(std::move(stop)) {}

  void Submit(Unit unit);
  // Ahead of all that waits, so that work which has begun is finished first.
  void SubmitFirst(Unit unit);

  // Returns once every unit has run, or throws the first failure once every thread has ended.
  // Meanwhile it calls `tick` on this thread, at the start and then every `period`.
  void Run(const std::function<void()>& tick, std::chrono::milliseconds period);

  // Those that have not been lost.
  int workers() const { return threads_ - lost_; }

 private:
  void Work(int worker);
  void Fail(std::exception_ptr failure);
  // Needs the mutex.
  bool Drained() const { return queue_.empty() && running_ == 0; }

  const int threads_;
  std::stop_source stop_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Unit> queue_;
  int running_ = 0;
  std::atomic<int> lost_ = 0;
  std::exception_ptr failure_;
};

}  // namespace headroom
