#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

namespace headroom {

// A dump's steps that wait for a worker, by table. A table is known by its rank, and the lowest
// goes first. It is thread-safe.
template <typename Step>
class StepQueue {
 public:
  struct Entry {
    size_t rank;
    Step step;
  };

  // Queues the step ahead of that table's other steps, so that work which has begun is finished
  // first.
  void Push(size_t rank, Step step) {
    const std::scoped_lock lock(mutex_);
    steps_[rank].push_front(std::move(step));
    ++unfinished_;
  }

  // Done() must follow for each step that these return.
  std::optional<Entry> TakeFirst(const std::function<bool(size_t rank)>& may_take) {
    const std::scoped_lock lock(mutex_);
    for (auto table = steps_.begin(); table != steps_.end(); ++table) {
      if (may_take(table->first)) return Pop(table);
    }
    return std::nullopt;
  }
  std::optional<Entry> Take(size_t rank) {
    const std::scoped_lock lock(mutex_);
    const auto table = steps_.find(rank);
    return table == steps_.end() ? std::nullopt : std::optional(Pop(table));
  }

  void Done() {
    const std::scoped_lock lock(mutex_);
    if (--unfinished_ == 0) drained_.notify_all();
  }

  // Waits up to `patience`, and returns whether every step is done.
  bool AwaitAll(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    return drained_.wait_for(lock, patience, [&] { return unfinished_ == 0; });
  }

 private:
  using Tables = std::map<size_t, std::list<Step>>;

  Entry Pop(typename Tables::iterator table) {
    Entry entry{table->first, std::move(table->second.front())};
    table->second.pop_front();
    if (table->second.empty()) steps_.erase(table);
    return entry;
  }

  std::mutex mutex_;
  std::condition_variable drained_;
  Tables steps_;
  size_t unfinished_ = 0;
};

}  // namespace headroom
