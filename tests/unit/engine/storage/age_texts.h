#pragma once

// These functions encrypt and decrypt a whole text in memory.

#include <string>

#include "engine/storage/age/cipher.h"

namespace headroom::age {

inline std::string Encrypt(std::string_view text, std::span<const Recipient> recipients) {
  Budget budget(kCipherCost);
  std::string file;
  Encryptor encryptor(recipients, budget, [&](std::string_view bytes) { file += bytes; });
  encryptor.Start();
  encryptor.Write(text, true);
  return file;
}

inline std::string Decrypt(std::string_view file, std::span<const Identity> identities,
                           std::string_view name = "a text") {
  Budget budget(kCipherCost);
  Decryptor decryptor(identities, budget, [&](std::span<char> out) {
    const size_t size = file.copy(out.data(), out.size());
    file.remove_prefix(size);
    return size;
  });
  decryptor.Start(name);
  std::string text;
  for (std::string_view part; !(part = decryptor.Next()).empty();) text += part;
  return text;
}

}  // namespace headroom::age
