#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include "operator/kube/api.h"

namespace headroom::kube {

// A queue of keys to reconcile, earliest first. Keys added with no delay go before all others, so
// that no backlog of polls holds up a change. A key waits here at most once, and one worker holds
// it at a time; if it is added while held, it comes round once more. It is safe for concurrent use.
class WorkQueue {
 public:
  using Clock = std::chrono::steady_clock;

  // Queues the key. If it is queued already, the earlier of the two times counts.
  void Add(const Key& key, std::chrono::milliseconds delay = {});

  // Blocks until a key is due and returns it, or returns nothing once `stop` is requested. The
  // caller then holds the key until it calls Done() or Retry().
  std::optional<Key> Take(const std::stop_token& stop);
  void Done(const Key& key);

  // Adds the key again, after a delay that doubles with each failure in a row.
  void Retry(const Key& key);

  // Returns how many keys are due and wait for a worker.
  size_t Backlog() const;

  // Returns how long the key that was taken longest ago has been held.
  Clock::duration LongestHold() const;

 private:
  using Due = std::pair<bool, Clock::time_point>;  // Whether it was delayed, and until when.

  void AddLocked(const Key& key, std::chrono::milliseconds delay);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  unsigned changes_ = 0;
  std::map<Key, Due> due_;
  std::map<Key, Clock::time_point> held_since_;
  std::map<Key, int> failures_;
};

}  // namespace headroom::kube
