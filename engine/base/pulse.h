#pragma once

// Returns the counter of the job's activity, which tells a stall from slow work. A process has one
// job. Code that finishes a statement or moves a block calls Pulse(); code that only monitors or
// sends keep-alives must not.

#include <atomic>
#include <cstdint>

namespace headroom {

inline std::atomic<uint64_t>& Pulses() {
  static std::atomic<uint64_t> count = 0;
  return count;
}

inline void Pulse() { Pulses().fetch_add(1, std::memory_order_relaxed); }

}  // namespace headroom
