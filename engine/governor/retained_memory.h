#pragma once

#include <map>
#include <mutex>

#include "engine/base/units.h"

namespace headroom {

// The memory that the server's allocator keeps for each session after a wide row. No SQL shows it,
// and no other session can reuse it, so wide rows must stay with few sessions. Thread-safe.
class RetainedMemory {
 public:
  using Holder = const void*;

  explicit RetainedMemory(Bytes budget = 0) : budget_(budget) {}

  // Not while sessions work.
  void SetBudget(Bytes budget) { budget_ = budget; }

  // Records that `holder` is about to retain `bytes`. Refuses if that passes the budget while
  // another holder has more, and so can do the work for less; a refused holder has left.
  [[nodiscard]] bool TryHold(Holder holder, Bytes bytes);
  // For what has happened already.
  void Hold(Holder holder, Bytes bytes);
  // It takes no more work. What it retained still counts.
  void Leave(Holder holder);

  Bytes budget() const { return budget_; }
  Bytes total() const;
  // Of those that have not left.
  Bytes largest() const;

 private:
  // These need the mutex.
  void Raise(Holder holder, Bytes bytes);
  Bytes Largest() const;

  Bytes budget_;
  mutable std::mutex mutex_;
  std::map<Holder, Bytes> held_;
  Bytes total_ = 0;
};

}  // namespace headroom
