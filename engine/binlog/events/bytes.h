#pragma once

// These read and write the little-endian fields of a binary log.

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/base/error.h"

namespace headroom::binlog {

[[noreturn]] inline void ThrowMalformed(std::string_view what) {
  throw Error(Reason::kDumpDamaged, "an event of the binary log is malformed: {}", what);
}

// Takes fields from the front of some bytes. Each method throws kDumpDamaged past their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view Take(uint64_t size) {
    if (size > rest_.size()) ThrowMalformed("it is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint64_t Fixed(size_t size) {
    if (size > sizeof(uint64_t)) ThrowMalformed("a number is too wide");
    uint64_t number = 0;
    const std::string_view bytes = Take(size);
    for (size_t i = size; i-- > 0;) number = number << 8U | static_cast<unsigned char>(bytes[i]);
    return number;
  }

  // Takes the protocol's length-encoded integer.
  uint64_t Packed() {
    const uint64_t first = Fixed(1);
    if (first < 252) return first;
    return Fixed(first == 254 ? 8 : first - 250);
  }

 private:
  std::string_view rest_;
};

inline void PutFixed(std::string& out, uint64_t number, size_t size) {
  for (size_t i = 0; i < size; ++i) out += static_cast<char>(number >> (8 * i));
}

}  // namespace headroom::binlog
