#pragma once

#include <openssl/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace headroom {

// Gives the two functions that all masks are made of. Without the key, neither can be computed or
// undone. Their results must never change, since copies of different nights agree by them. One
// thread may use it at a time.
class KeyedHash {
 public:
  using Digest = std::array<uint8_t, 16>;

  explicit KeyedHash(std::string_view key);

  // Returns a text that tells keys apart, and from which no key follows.
  static std::string IdOf(std::string_view key);

  // Returns SipHash-2-4, with 128 bits.
  Digest Of(std::string_view bytes);
  uint64_t NumberOf(std::string_view bytes);

  // Returns the next number in a secret cycle through all that are below `count`. So no two numbers
  // share a result, and none is its own unless `count` is 1. Each tweak has another cycle.
  uint64_t Next(uint64_t number, uint64_t count, uint64_t tweak);

 private:
  uint64_t Shuffle(uint64_t number, uint64_t count, uint64_t tweak, bool forward);
  uint64_t Round(uint64_t tweak, uint64_t round, uint64_t half);

  std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX*)> mac_;
  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> cipher_;
};

}  // namespace headroom
