#include "engine/governor/rendezvous.h"

namespace headroom {

void Rendezvous::Meet(int workers) {
  std::unique_lock lock(mutex_);
  if (--to_come_ <= 0) workers = 0;
  if (passes_ > 0) {
    --passes_;
    return;
  }
  const int64_t round = round_;
  if (++waiting_ < workers && released_.wait_for(lock, patience_, [&] { return round_ != round; }))
    return;
  if (waiting_ < workers) passes_ = kPassesAfterMiss;
  waiting_ = 0;
  ++round_;
  released_.notify_all();
}

}  // namespace headroom
