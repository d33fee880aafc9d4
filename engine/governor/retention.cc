#include "engine/governor/retention.h"

#include <algorithm>

namespace headroom {

bool Retention::TryHold(Holder holder, Bytes bytes) {
  const std::scoped_lock lock(mutex_);
  const Bytes held = held_[holder];
  if (bytes > held && total_ + bytes - held > budget_ && Largest() > held) {
    held_.erase(holder);
    return false;
  }
  Raise(holder, bytes);
  return true;
}

void Retention::Hold(Holder holder, Bytes bytes) {
  const std::scoped_lock lock(mutex_);
  Raise(holder, bytes);
}

void Retention::Leave(Holder holder) {
  const std::scoped_lock lock(mutex_);
  held_.erase(holder);
}

Bytes Retention::total() const {
  const std::scoped_lock lock(mutex_);
  return total_;
}

Bytes Retention::largest() const {
  const std::scoped_lock lock(mutex_);
  return Largest();
}

void Retention::Raise(Holder holder, Bytes bytes) {
  Bytes& held = held_[holder];
  total_ += std::max<Bytes>(bytes - held, 0);
  held = std::max(held, bytes);
}

Bytes Retention::Largest() const {
  Bytes largest = 0;
  for (const auto& [holder, bytes] : held_) largest = std::max(largest, bytes);
  return largest;
}

}  // namespace headroom
