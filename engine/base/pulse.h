#pragma once

// Signs of life of the process's one job, by which a stall is told from slow work. Whatever
// finishes a statement or moves a block gives one; what only watches or keeps alive must not.

#include <atomic>
#include <cstdint>

namespace headroom {

inline std::atomic<uint64_t>& Pulses() {
  static std::atomic<uint64_t> count = 0;
  return count;
}

inline void Pulse() { Pulses().fetch_add(1, std::memory_order_relaxed); }

}  // namespace headroom
