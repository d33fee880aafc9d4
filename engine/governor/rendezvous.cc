#include "engine/governor/rendezvous.h"

namespace headroom {

bool Rendezvous::Meet(int workers) {
  std::unique_lock lock(mutex_);
  if (passes_ > 0) {
    --passes_;
    return false;
  }
  const int64_t round = round_;
  if (++waiting_ < workers && released_.wait_for(lock, patience_, [&] { return round_ != round; }))
    return all_came_;
  all_came_ = waiting_ >= workers;
  if (!all_came_) passes_ = kPassesAfterMiss;
  waiting_ = 0;
  ++round_;
  released_.notify_all();
  return all_came_;
}

}  // namespace headroom
