#pragma once

#include <cstdint>
#include <string_view>

#include "engine/base/error.h"

namespace headroom {

// Runs `read` on the fuzzer's bytes. Any input may be refused, but only with a reason of its own.
template <typename Read>
int ReadOrRefuse(const uint8_t* data, size_t size, Read read) {
  try {
    read(std::string_view(reinterpret_cast<const char*>(data), size));
  } catch (const Error& error) {
    if (error.reason() == Reason::kInternalError) throw;
  }
  return 0;
}

}  // namespace headroom
