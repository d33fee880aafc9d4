#pragma once

#include <map>
#include <mutex>

#include "engine/base/units.h"

namespace headroom {

// Tracks the memory that the server's allocator keeps for each session after a wide row. No SQL
// shows it, and no other session can reuse it, so wide rows must stay with few sessions. It is safe
// for concurrent use.
class RetainedMemory {
 public:
  using Holder = const void*;

  explicit RetainedMemory(Bytes budget = 0) : budget_(budget) {}

  // It must not be called while sessions work.
  void SetBudget(Bytes budget) { budget_ = budget; }

  // Records that `holder` is about to retain `bytes`. Returns false if that would exceed the budget
  // while another holder retains more, and so can do the work for less. A refused holder counts as
  // having left.
  [[nodiscard]] bool TryHold(Holder holder, Bytes bytes);
  // Records memory that `holder` has retained already, whatever the budget.
  void Hold(Holder holder, Bytes bytes);
  // Records that `holder` takes no more work. What it retained still counts.
  void Leave(Holder holder);

  Bytes budget() const { return budget_; }
  Bytes total() const;
  // Returns the most that any holder retains, among those that have not left.
  Bytes largest() const;

 private:
  // The caller of these must hold the mutex.
  void Raise(Holder holder, Bytes bytes);
  Bytes Largest() const;

  Bytes budget_;
  mutable std::mutex mutex_;
  std::map<Holder, Bytes> held_;
  Bytes total_ = 0;
};

}  // namespace headroom
