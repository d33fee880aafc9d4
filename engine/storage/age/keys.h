#pragma once

// The X25519 keys of the age format. No message here repeats what could be a private key.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/storage/age/crypto.h"

namespace headroom::age {

// A public key, to which files are encrypted.
class Recipient {
 public:
  // Reads "age1...", with any spaces around it. Throws kInvalidSpec.
  static Recipient Parse(std::string_view text);

  std::string Text() const;
  const PublicKey& key() const { return key_; }

  bool operator==(const Recipient&) const = default;

 private:
  friend class Identity;

  explicit Recipient(const PublicKey& key) : key_(key) {}

  PublicKey key_;
};

// A private key, which opens the files of its recipient. The secret is overwritten when the last
// copy is destroyed.
class Identity {
 public:
  explicit Identity(KeyPair keys) : keys_(std::move(keys)) {}

  Recipient recipient() const { return Recipient(keys_.public_key()); }
  const KeyPair& keys() const { return keys_; }

 private:
  KeyPair keys_;
};

// Reads a file as age-keygen writes it: a key on each line, among comments and blank lines. Returns
// at least one key, or throws kInvalidSpec.
std::vector<Identity> ParseIdentities(std::string_view file_text, std::string_view file_name);

}  // namespace headroom::age
