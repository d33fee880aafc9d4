#include "engine/governor/worker_pool.h"

#include <thread>
#include <utility>
#include <vector>

#include "engine/base/clock.h"

namespace headroom {

void WorkerPool::Submit(Unit unit) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back(std::move(unit));
  changed_.notify_all();
}

void WorkerPool::SubmitFirst(Unit unit) {
  const std::scoped_lock lock(mutex_);
  queue_.push_front(std::move(unit));
  changed_.notify_all();
}

void WorkerPool::Run(const std::function<void()>& tick, std::chrono::milliseconds period) {
  tick();
  std::vector<std::jthread> threads;
  try {
    for (int worker = 0; worker < threads_; ++worker) {
      threads.emplace_back([this, worker] { Work(worker); });
    }
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, stop_.get_token(), period, [&] { return Drained(); }) &&
           !stop_.stop_requested()) {
      lock.unlock();
      tick();
      lock.lock();
    }
  } catch (...) {
    Fail(std::current_exception());
  }
  threads.clear();
  if (failure_) std::rethrow_exception(failure_);
  if (!queue_.empty()) ThrowIfStopped(stop_.get_token());
}

void WorkerPool::Work(int worker) {
  std::unique_lock lock(mutex_);
  for (bool lost = false; !lost;) {
    changed_.wait(lock, stop_.get_token(), [&] { return !queue_.empty() || running_ == 0; });
    if (queue_.empty() || stop_.stop_requested()) return;
    Unit unit = std::move(queue_.front());
    queue_.pop_front();
    ++running_;
    lock.unlock();
    try {
      unit(worker);
    } catch (const WorkerLost& loss) {
      lost = true;
      SubmitFirst(std::move(unit));
      if (++lost_ == threads_) Fail(loss.cause);
    } catch (...) {
      Fail(std::current_exception());
    }
    lock.lock();
    --running_;
    changed_.notify_all();
  }
}

void WorkerPool::Fail(std::exception_ptr failure) {
  {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
  }
  stop_.request_stop();
}

}  // namespace headroom
