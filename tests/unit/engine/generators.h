#pragma once

#include <rapidcheck.h>

#include <cstdint>

namespace headroom {

// Draws a number from `least` through `most`, inside a property.
inline int64_t Between(int64_t least, int64_t most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

}  // namespace headroom
