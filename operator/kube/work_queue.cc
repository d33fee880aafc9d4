#include "operator/kube/work_queue.h"

#include <algorithm>

#include "operator/kube/backoff.h"

namespace headroom::kube {
namespace {

constexpr std::chrono::milliseconds kFirstRetry{100};
constexpr std::chrono::seconds kLongestRetry{60};

}  // namespace

void WorkQueue::Add(const Key& key, std::chrono::milliseconds delay) {
  const std::lock_guard lock(mutex_);
  AddLocked(key, delay);
}

std::optional<Key> WorkQueue::Take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Key* first = nullptr;
    Due wake(true, Clock::now() + std::chrono::hours(1));
    for (const auto& [key, due] : due_) {
      if (due < wake && !held_since_.contains(key)) {
        first = &key;
        wake = due;
      }
    }
    if (first != nullptr && wake.second <= Clock::now()) {
      Key key = *first;
      due_.erase(key);
      held_since_[key] = Clock::now();
      return key;
    }
    changed_.wait_until(lock, stop, wake.second,
                        [this, seen = changes_] { return changes_ != seen; });
  }
  return std::nullopt;
}

void WorkQueue::Done(const Key& key) {
  const std::lock_guard lock(mutex_);
  held_since_.erase(key);
  failures_.erase(key);
  ++changes_;
  changed_.notify_all();
}

void WorkQueue::Retry(const Key& key) {
  const std::lock_guard lock(mutex_);
  held_since_.erase(key);
  AddLocked(key, Jittered(Backoff(failures_[key]++, kFirstRetry, kLongestRetry)));
}

size_t WorkQueue::Backlog() const {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  return std::ranges::count_if(due_, [&](const auto& entry) { return entry.second.second <= now; });
}

WorkQueue::Clock::duration WorkQueue::LongestHold() const {
  const std::lock_guard lock(mutex_);
  Clock::duration longest{};
  for (const auto& [key, since] : held_since_) longest = std::max(longest, Clock::now() - since);
  return longest;
}

void WorkQueue::AddLocked(const Key& key, std::chrono::milliseconds delay) {
  const Due due(delay.count() > 0, Clock::now() + delay);
  Due& slot = due_.try_emplace(key, due).first->second;
  slot = std::min(slot, due);
  ++changes_;
  changed_.notify_all();
}

}  // namespace headroom::kube
