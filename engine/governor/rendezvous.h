#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace headroom {

// Lets several workers go on at one moment, for a server that merges what reaches it together. It
// is safe for concurrent use.
class Rendezvous {
 public:
  // After a wait in vain, this many calls do not wait.
  static constexpr int kPassesAfterMiss = 16;

  // `calls` is how many are expected in all.
  Rendezvous(std::chrono::milliseconds patience, int64_t calls)
      : patience_(patience), to_come_(calls) {}

  // Waits until `workers` have called it, no more calls are expected, or one has lost patience.
  void Meet(int workers);

 private:
  const std::chrono::milliseconds patience_;
  int64_t to_come_;
  std::mutex mutex_;
  std::condition_variable released_;
  int64_t round_ = 0;
  int waiting_ = 0;
  int passes_ = 0;
};

}  // namespace headroom
