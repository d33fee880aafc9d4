#include "engine/sizing/cache_sweep.h"

#include <algorithm>

namespace headroom {
namespace {

constexpr Bytes kCheapTableCost = 40 * kKiB;
constexpr Bytes kLeastSwept = 4 * kMiB;

}  // namespace

bool CacheSweep::IsDueAfter(const TableShape& shape, Bytes full) {
  const Bytes worth_sweeping = std::max(kLeastSwept, 2 * entries_ * kCheapTableCost);
  const bool is_cheap = worth_sweeping == kLeastSwept;
  // The allocator keeps what a sweep frees, so it pays only if as much again is to be opened.
  if (!is_cheap && full < 2 * worth_sweeping) return false;
  // A sweep on a guess may be for nothing, so it has to cost next to nothing.
  const bool guesses = is_cheap && (shape.columns == 0 || shape.hides_triggers);
  cost_ += std::max(HandleCost(shape), guesses ? kMiB : 0);
  const bool is_due = cost_ >= worth_sweeping;
  // After a whole round, the cache has dropped the earlier tables by itself.
  if (is_due || ++opened_ == entries_) opened_ = cost_ = 0;
  return is_due;
}

}  // namespace headroom
