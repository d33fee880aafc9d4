#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace headroom::kube {

// Returns a random delay between half of `delay` and all of it.
inline std::chrono::milliseconds Jittered(std::chrono::milliseconds delay) {
  thread_local std::minstd_rand random(std::random_device{}());
  return std::chrono::milliseconds(
      std::uniform_int_distribution(delay.count() / 2, delay.count())(random));
}

// Returns `first`, doubled for each earlier failure, and at most `longest`.
constexpr std::chrono::milliseconds Backoff(int earlier_failures, std::chrono::milliseconds first,
                                            std::chrono::milliseconds longest) {
  return std::min(first * (1 << std::min(earlier_failures, 20)), longest);
}

}  // namespace headroom::kube
