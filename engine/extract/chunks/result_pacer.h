#pragma once

#include <algorithm>
#include <chrono>

#include "engine/extract/snapshot/locked_snapshot.h"

namespace headroom {

// Says how much of what one chunk has read to pay the throttle for at once. The server ends a
// session that leaves a result unread for too long, so the rest is paid after the statement. This
// code does no I/O.
class ResultPacer {
 public:
  ResultPacer(Bytes rate, int threads)
      : rate_(rate), largest_payment_(std::max<Bytes>(kPatience.count() * rate / threads, 1)) {}

  // Returns how much to pay now for `bytes` more, which came `elapsed` after the chunk began.
  Bytes InResult(Bytes bytes, std::chrono::steady_clock::duration elapsed) {
    owed_ += std::max<Bytes>(bytes, 0);
    if (rate_ >= kLeastReaderRate || elapsed < kPatience) return Next();
    return Take(std::min(bytes * rate_ / kLeastReaderRate, largest_payment_));
  }
  // Returns the next payment. Once the result has ended, call it until it returns 0.
  Bytes Next() { return Take(largest_payment_); }

 private:
  static constexpr std::chrono::seconds kPatience{10};

  Bytes Take(Bytes most) {
    const Bytes paid = std::clamp<Bytes>(most, 0, owed_);
    owed_ -= paid;
    return paid;
  }

  Bytes rate_;
  Bytes largest_payment_;
  Bytes owed_ = 0;
};

}  // namespace headroom
