#pragma once

#include "engine/base/error.h"

namespace headroom {

[[nodiscard]] inline Error Located(Error error, const ErrorLocation& place) {
  error.Locate(place);
  return error;
}

// Runs `step`, and adds `place` to any Error that it throws. A location that is set already stays.
template <typename Step>
auto Locating(const ErrorLocation& place, const Step& step) {
  try {
    return step();
  } catch (Error& error) {
    error.Locate(place);
    throw;
  }
}

}  // namespace headroom
