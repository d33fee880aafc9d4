#pragma once

#include <atomic>
#include <string_view>

#include "engine/base/units.h"

namespace headroom {

// Tracks the use of the job's memory, less what the program and the catalog take. It is safe for
// concurrent use.
class Budget {
 public:
  explicit Budget(Bytes limit) : limit_(limit) {}

  // No other thread may use the budget meanwhile.
  void SetLimit(Bytes limit) { limit_ = limit; }

  Bytes used() const { return used_; }

 private:
  friend class Reservation;

  Bytes limit_;
  std::atomic<Bytes> used_ = 0;
};

// A charge against a budget, made before the memory is allocated and undone on destruction.
class Reservation {
 public:
  // Throws kMemoryLimitTooSmall, naming `purpose`, and charges nothing if the budget would be
  // exceeded.
  Reservation(Budget& budget, Bytes bytes, std::string_view purpose);
  ~Reservation() { budget_.used_ -= bytes_; }

  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

 private:
  Budget& budget_;
  Bytes bytes_;
};

}  // namespace headroom
