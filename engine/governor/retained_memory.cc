#include "engine/governor/retained_memory.h"

#include <algorithm>

namespace headroom {

bool RetainedMemory::TryHold(Holder holder, Bytes bytes) {
  const std::scoped_lock lock(mutex_);
  const Bytes held = held_[holder];
  if (bytes > held && total_ + bytes - held > budget_ && Largest() > held) {
    held_.erase(holder);
    return false;
  }
  Raise(holder, bytes);
  return true;
}

void RetainedMemory::Hold(Holder holder, Bytes bytes) {
  const std::scoped_lock lock(mutex_);
  Raise(holder, bytes);
}

void RetainedMemory::Leave(Holder holder) {
  const std::scoped_lock lock(mutex_);
  held_.erase(holder);
}

Bytes RetainedMemory::total() const {
  const std::scoped_lock lock(mutex_);
  return total_;
}

Bytes RetainedMemory::largest() const {
  const std::scoped_lock lock(mutex_);
  return Largest();
}

void RetainedMemory::Raise(Holder holder, Bytes bytes) {
  Bytes& held = held_[holder];
  total_ += std::max<Bytes>(bytes - held, 0);
  held = std::max(held, bytes);
}

Bytes RetainedMemory::Largest() const {
  Bytes largest = 0;
  for (const auto& [holder, bytes] : held_) largest = std::max(largest, bytes);
  return largest;
}

}  // namespace headroom
