#include "engine/governor/ramp.h"

#include <algorithm>

namespace headroom {

bool Ramp::IsDue(Moment now) const {
  return !done() && (now.statements > last_.statements || now.time - last_.time >= patience_);
}

void Ramp::Step(int affordable, Moment now) {
  width_ = std::clamp(std::min(2 * width_, affordable), 1, most_);
  last_ = now;
}

Bytes GrowthToCome(Bytes growth, int64_t done, int64_t left, int64_t entries) {
  return done == 0 ? 0 : std::max<Bytes>(growth, 0) / done * std::min(left, entries);
}

}  // namespace headroom
