#include "engine/storage/age/crypto.h"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <openssl/rand.h>

#include "engine/base/error.h"

namespace headroom::age {
namespace {

template <typename Type>
using Owned = std::unique_ptr<Type, void (*)(Type*)>;

const uint8_t* Octets(const char* bytes) { return reinterpret_cast<const uint8_t*>(bytes); }
uint8_t* Octets(char* bytes) { return reinterpret_cast<uint8_t*>(bytes); }

// The thread's queue of errors is left empty, since TLS connections read it too.
void Require(bool done, std::string_view algorithm) {
  if (done) return;
  const auto code = ERR_peek_error();
  ERR_clear_error();
  if (ERR_GET_REASON(code) == ERR_R_UNSUPPORTED) {
    throw Error(Reason::kInvalidSpec,
                "age needs {}, which OpenSSL does not offer here; is it in FIPS mode?", algorithm);
  }
  const char* reason = ERR_reason_error_string(code);
  throw Error(Reason::kInternalError, "OpenSSL failed at {}: {}", algorithm,
              reason != nullptr ? reason : "it gave no reason");
}

constexpr std::string_view kCipher = "ChaCha20-Poly1305";

OSSL_PARAM BytesParameter(const char* name, std::string_view bytes) {
  return OSSL_PARAM_construct_octet_string(name, const_cast<char*>(bytes.data()), bytes.size());
}

}  // namespace

void Cleanse(std::span<char> bytes) { OPENSSL_cleanse(bytes.data(), bytes.size()); }

void FillRandomly(std::span<char> bytes) {
  Require(RAND_priv_bytes(Octets(bytes.data()), static_cast<int>(bytes.size())) == 1,
          "random numbers");
}

SecretKey DeriveKey(std::string_view secret, std::string_view salt, std::string_view info) {
  const Owned<EVP_KDF> kdf(EVP_KDF_fetch(nullptr, "HKDF", nullptr), &EVP_KDF_free);
  Require(kdf != nullptr, "HKDF");
  const Owned<EVP_KDF_CTX> context(EVP_KDF_CTX_new(kdf.get()), &EVP_KDF_CTX_free);
  const std::array parameters{
      OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, const_cast<char*>("SHA256"), 0),
      BytesParameter(OSSL_KDF_PARAM_KEY, secret), BytesParameter(OSSL_KDF_PARAM_INFO, info),
      salt.empty() ? OSSL_PARAM_construct_end() : BytesParameter(OSSL_KDF_PARAM_SALT, salt),
      OSSL_PARAM_construct_end()};
  SecretKey key;
  Require(EVP_KDF_derive(context.get(), Octets(key.data()), key.size(), parameters.data()) == 1,
          "HKDF");
  return key;
}

Mac MacOf(const SecretKey& key, std::string_view text) {
  Mac mac{};
  Require(EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                    Octets(text.data()), text.size(), Octets(mac.data()), mac.size(),
                    nullptr) != nullptr,
          "HMAC");
  return mac;
}

bool SameMac(const Mac& a, const Mac& b) {
  return CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

KeyPair::KeyPair(const SecretKey& secret)
    : key_(EVP_PKEY_new_raw_private_key_ex(nullptr, "X25519", nullptr, Octets(secret.data()),
                                           secret.size()),
           &EVP_PKEY_free) {
  Require(key_ != nullptr, "X25519");
}

KeyPair KeyPair::Generate() {
  SecretKey secret;
  FillRandomly(secret);
  return KeyPair(secret);
}

PublicKey KeyPair::public_key() const {
  PublicKey key{};
  size_t size = key.size();
  Require(EVP_PKEY_get_raw_public_key(key_.get(), Octets(key.data()), &size) == 1, "X25519");
  return key;
}

std::optional<SecretKey> KeyPair::SharedWith(const PublicKey& peer) const {
  const Owned<EVP_PKEY> theirs(
      EVP_PKEY_new_raw_public_key_ex(nullptr, "X25519", nullptr, Octets(peer.data()), peer.size()),
      &EVP_PKEY_free);
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new_from_pkey(nullptr, key_.get(), nullptr),
                                    &EVP_PKEY_CTX_free);
  Require(theirs && context && EVP_PKEY_derive_init(context.get()) == 1 &&
              EVP_PKEY_derive_set_peer_ex(context.get(), theirs.get(), 0) == 1,
          "X25519");
  SecretKey shared;
  size_t size = shared.size();
  // OpenSSL refuses a result of all zeros.
  if (EVP_PKEY_derive(context.get(), Octets(shared.data()), &size) == 1) return shared;
  ERR_clear_error();
  return {};
}

Aead::Aead() : context_(EVP_CIPHER_CTX_new(), &EVP_CIPHER_CTX_free) {
  Require(context_ && EVP_CipherInit_ex2(context_.get(), EVP_chacha20_poly1305(), nullptr, nullptr,
                                         1, nullptr) == 1,
          kCipher);
}

void Aead::SetKey(const SecretKey& key) {
  Require(
      EVP_CipherInit_ex2(context_.get(), nullptr, Octets(key.data()), nullptr, -1, nullptr) == 1,
      kCipher);
}

void Aead::Run(const Nonce& nonce, bool seal, std::string_view in, char* out) {
  int size = 0;
  Require(EVP_CipherInit_ex2(context_.get(), nullptr, nullptr, nonce.data(), seal ? 1 : 0,
                             nullptr) == 1 &&
              (in.empty() || EVP_CipherUpdate(context_.get(), Octets(out), &size, Octets(in.data()),
                                              static_cast<int>(in.size())) == 1),
          kCipher);
}

void Aead::Seal(const Nonce& nonce, std::string_view plain, char* out) {
  Run(nonce, true, plain, out);
  char* tag = out + plain.size();
  int size = 0;
  Require(EVP_CipherFinal_ex(context_.get(), Octets(tag), &size) == 1 &&
              EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_GET_TAG, kTagSize, tag) == 1,
          kCipher);
}

bool Aead::Open(const Nonce& nonce, std::string_view sealed, char* out) {
  if (sealed.size() < kTagSize) return false;
  const size_t plain_size = sealed.size() - kTagSize;
  Run(nonce, false, sealed.substr(0, plain_size), out);
  Require(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_AEAD_SET_TAG, kTagSize,
                              const_cast<char*>(sealed.data() + plain_size)) == 1,
          kCipher);
  int size = 0;
  if (EVP_CipherFinal_ex(context_.get(), Octets(out + plain_size), &size) == 1) return true;
  ERR_clear_error();
  return false;
}

}  // namespace headroom::age
