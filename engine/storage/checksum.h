#pragma once

#include <xxhash.h>

#include <memory>
#include <string>
#include <string_view>

namespace headroom {

// Computes a 128-bit XXH3 checksum, as `xxh128sum` prints it.
class Checksum {
 public:
  Checksum();

  void Reset();
  void Add(std::string_view bytes);
  std::string Hex() const;

  static std::string Of(std::string_view bytes);

 private:
  std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state_;
};

}  // namespace headroom
