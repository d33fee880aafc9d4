#include "engine/governor/worker_pool.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/base/clock.h"
#include "engine/base/error.h"

namespace headroom {

void WorkerPool::Submit(Unit unit, Bytes cost) {
  const std::scoped_lock lock(mutex_);
  queue_.push_back({std::move(unit), cost});
  changed_.notify_all();
}

void WorkerPool::PutCostliestFirst() {
  const std::scoped_lock lock(mutex_);
  const auto costliest = std::ranges::max_element(queue_, {}, &Entry::cost);
  if (costliest != queue_.end()) std::rotate(queue_.begin(), costliest, costliest + 1);
}

void WorkerPool::SetWidth(int width) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(width_, width) < width) changed_.notify_all();
}

int WorkerPool::workers() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(std::ranges::count(lost_, false));
}

WorkerPool::Count WorkerPool::units() const {
  const std::scoped_lock lock(mutex_);
  return {done_, std::ssize(queue_)};
}

void WorkerPool::Run(const std::function<void()>& tick, std::chrono::milliseconds period) {
  tick();
  std::vector<std::jthread> threads;
  try {
    std::unique_lock lock(mutex_);
    if (companion_) {
      threads.emplace_back([this] { RunCompanion(); });
      ++running_;
    }
    for (int worker = 0; worker < std::ssize(lost_); ++worker) {
      threads.emplace_back([this, worker] { Work(worker); });
    }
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

bool WorkerPool::MayTake(int worker) const {
  return !queue_.empty() && std::count(lost_.begin(), lost_.begin() + worker, false) < width_;
}

void WorkerPool::Work(int worker) {
  std::unique_lock lock(mutex_);
  while (!lost_[worker]) {
    changed_.wait(lock, stop_.get_token(), [&] { return MayTake(worker) || Drained(); });
    if (queue_.empty() || stop_.stop_requested()) return;
    Unit unit = std::move(queue_.front().unit);
    queue_.pop_front();
    ++running_;
    lock.unlock();
    try {
      unit(worker);
    } catch (const WorkerLost& loss) {
      Lose(worker, std::move(unit), loss.cause);
    } catch (const TooManyConnections&) {
      Lose(worker, std::move(unit), std::current_exception());
    } catch (...) {
      Fail(std::current_exception());
    }
    lock.lock();
    --running_;
    ++done_;
    changed_.notify_all();
  }
}

void WorkerPool::RunCompanion() {
  try {
    companion_();
  } catch (...) {
    Fail(std::current_exception());
  }
  const std::scoped_lock lock(mutex_);
  --running_;
  changed_.notify_all();
}

void WorkerPool::Lose(int worker, Unit unit, std::exception_ptr cause) {
  {
    const std::scoped_lock lock(mutex_);
    lost_[worker] = true;
    queue_.push_front({std::move(unit)});
  }
  if (workers() == 0) Fail(std::move(cause));
}

void WorkerPool::Fail(std::exception_ptr failure) {
  {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::move(failure);
  }
  stop_.request_stop();
}

}  // namespace headroom
