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

  explicit Rendezvous(std::chrono::milliseconds patience) : patience_(patience) {}

  // Waits until `workers` have called it, or one of them has lost patience.
  void Meet(int workers);

 private:
  const std::chrono::milliseconds patience_;
  std::mutex mutex_;
  std::condition_variable released_;
  int64_t round_ = 0;
  int waiting_ = 0;
  int passes_ = 0;
};

}  // namespace headroom
