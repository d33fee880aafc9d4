#pragma once

// The primitives that age is made of, from OpenSSL. A failure of the library throws kInternalError,
// and one that lacks an algorithm, as in FIPS mode, throws kInvalidSpec.

#include <openssl/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace headroom::age {

inline constexpr size_t kKeySize = 32;
inline constexpr size_t kTagSize = 16;

template <size_t Size>
std::string_view View(const std::array<char, Size>& bytes) {
  return {bytes.data(), Size};
}

void Cleanse(std::span<char> bytes);
void FillRandomly(std::span<char> bytes);

// Bytes that are overwritten when they are destroyed.
template <size_t Size>
struct Secret : std::array<char, Size> {
  Secret() : std::array<char, Size>{} {}
  Secret(const Secret&) = default;
  Secret& operator=(const Secret&) = default;
  ~Secret() { Cleanse(*this); }
};

using SecretKey = Secret<kKeySize>;
using PublicKey = std::array<char, kKeySize>;
using Mac = std::array<char, 32>;

// Returns HKDF-SHA-256.
SecretKey DeriveKey(std::string_view secret, std::string_view salt, std::string_view info);
// Returns HMAC-SHA-256.
Mac MacOf(const SecretKey& key, std::string_view text);
// Compares in a time that does not depend on the bytes.
bool SameMac(const Mac& a, const Mac& b);

// An X25519 key. Its copies share one secret, and it is safe for concurrent use.
class KeyPair {
 public:
  explicit KeyPair(const SecretKey& secret);
  static KeyPair Generate();

  PublicKey public_key() const;
  // Returns nothing for a point of low order, with which every key shares the same secret.
  std::optional<SecretKey> SharedWith(const PublicKey& peer) const;

 private:
  std::shared_ptr<EVP_PKEY> key_;
};

// ChaCha20-Poly1305, whose context serves one key after another.
class Aead {
 public:
  using Nonce = std::array<uint8_t, 12>;

  Aead();

  void SetKey(const SecretKey& key);
  // Writes the ciphertext and then its tag, which adds kTagSize bytes.
  void Seal(const Nonce& nonce, std::string_view plain, char* out);
  // Writes all but kTagSize bytes to `out`, which may be where `sealed` starts. Returns false if
  // they are not authentic, and must not be used.
  [[nodiscard]] bool Open(const Nonce& nonce, std::string_view sealed, char* out);

 private:
  void Run(const Nonce& nonce, bool seal, std::string_view in, char* out);

  std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> context_;
};

}  // namespace headroom::age
