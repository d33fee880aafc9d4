#include "engine/mask/keyed_hash.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <cmath>

#include "engine/base/error.h"
#include "engine/storage/age/crypto.h"
#include "engine/storage/checksum.h"

namespace headroom {
namespace {

constexpr uint64_t kFeistelRounds = 10;

void RequireOpenSsl(bool done) {
  if (done) return;
  ERR_clear_error();
  throw Error(Reason::kInvalidSpec,
              "masks need SipHash and AES, which OpenSSL does not offer here; is it in FIPS mode?");
}

age::SecretKey SubkeyFor(std::string_view key, std::string_view use) {
  return age::DeriveKey(key, "headroom.dev/mask", use);
}

const uint8_t* AsOctets(const char* bytes) { return reinterpret_cast<const uint8_t*>(bytes); }

uint64_t FirstHalf(const KeyedHash::Digest& bytes) {
  uint64_t number = 0;
  for (size_t i = 0; i < sizeof number; ++i) number |= uint64_t{bytes[i]} << (8 * i);
  return number;
}

}  // namespace

KeyedHash::KeyedHash(std::string_view key)
    : mac_(nullptr, &EVP_MAC_CTX_free), cipher_(EVP_CIPHER_CTX_new(), &EVP_CIPHER_CTX_free) {
  const std::unique_ptr<EVP_MAC, void (*)(EVP_MAC*)> siphash(
      EVP_MAC_fetch(nullptr, "SIPHASH", nullptr), &EVP_MAC_free);
  RequireOpenSsl(siphash && cipher_);
  mac_.reset(EVP_MAC_CTX_new(siphash.get()));
  RequireOpenSsl(mac_ && EVP_MAC_init(mac_.get(), AsOctets(SubkeyFor(key, "hash").data()),
                                      Digest().size(), nullptr) == 1);
  RequireOpenSsl(EVP_EncryptInit_ex(cipher_.get(), EVP_aes_256_ecb(), nullptr,
                                    AsOctets(SubkeyFor(key, "cycle").data()), nullptr) == 1);
}

std::string KeyedHash::IdOf(std::string_view key) {
  return Checksum::Of(age::View(SubkeyFor(key, "id")));
}

KeyedHash::Digest KeyedHash::Of(std::string_view bytes) {
  Digest digest{};
  size_t size = 0;
  RequireOpenSsl(EVP_MAC_init(mac_.get(), nullptr, 0, nullptr) == 1 &&
                 EVP_MAC_update(mac_.get(), AsOctets(bytes.data()), bytes.size()) == 1 &&
                 EVP_MAC_final(mac_.get(), digest.data(), &size, digest.size()) == 1);
  return digest;
}

uint64_t KeyedHash::NumberOf(std::string_view bytes) { return FirstHalf(Of(bytes)); }

uint64_t KeyedHash::Next(uint64_t number, uint64_t count, uint64_t tweak) {
  const uint64_t place = Shuffle(number, count, tweak, /*forward=*/true);
  return Shuffle((place + 1) % count, count, tweak, /*forward=*/false);
}

// A Feistel network permutes a square that is a little larger than `count`, and is applied again
// until the result is inside.
uint64_t KeyedHash::Shuffle(uint64_t number, uint64_t count, uint64_t tweak, bool forward) {
  const auto side = static_cast<uint64_t>(std::sqrt(static_cast<double>(count))) + 2;
  do {
    std::array halves = {number / side, number % side};
    for (uint64_t step = 0; step < kFeistelRounds; ++step) {
      const uint64_t round = forward ? step : kFeistelRounds - 1 - step;
      const uint64_t shift = Round(tweak, round, halves[1 - round % 2]) % side;
      halves[round % 2] = (halves[round % 2] + (forward ? shift : side - shift)) % side;
    }
    number = halves[0] * side + halves[1];
  } while (number >= count);
  return number;
}

uint64_t KeyedHash::Round(uint64_t tweak, uint64_t round, uint64_t half) {
  Digest block{};
  for (size_t i = 0; i < sizeof tweak; ++i) {
    block[i] = static_cast<uint8_t>(tweak >> (8 * i));
    block[sizeof tweak + i] = static_cast<uint8_t>((half << 8U | round) >> (8 * i));
  }
  int size = 0;
  RequireOpenSsl(EVP_EncryptUpdate(cipher_.get(), block.data(), &size, block.data(),
                                   static_cast<int>(block.size())) == 1);
  return FirstHalf(block);
}

}  // namespace headroom
