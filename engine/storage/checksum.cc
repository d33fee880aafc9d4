#include "engine/storage/checksum.h"

#include <fmt/format.h>

#include <new>

namespace headroom {

Checksum::Checksum() : state_(XXH3_createState(), &XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  Reset();
}

void Checksum::Reset() { XXH3_128bits_reset(state_.get()); }

void Checksum::Add(std::string_view bytes) {
  XXH3_128bits_update(state_.get(), bytes.data(), bytes.size());
}

std::string Checksum::Hex() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(state_.get());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string Checksum::Of(std::string_view bytes) {
  Checksum checksum;
  checksum.Add(bytes);
  return checksum.Hex();
}

}  // namespace headroom
