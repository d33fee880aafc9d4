#pragma once

// Encryption in version 1 of the age format (https://c2sp.org/age), to X25519 recipients. An
// Encryptor or a Decryptor belongs to one thread, and serves one file after another.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/memory/buffer.h"
#include "engine/storage/age/keys.h"

namespace headroom::age {

inline constexpr std::string_view kSuffix = ".age";

// What an Encryptor or a Decryptor charges to its budget.
inline constexpr Bytes kCipherCost = 160 * kKiB;

// The chunks of one file, each of which is authenticated with its place in the file.
class ChunkCipher {
 public:
  void Start(std::string_view file_key, std::string_view nonce);
  // These are as Aead's, and move on to the next chunk if they succeed.
  void Seal(std::string_view plain, bool last, char* out);
  [[nodiscard]] bool Open(std::string_view sealed, bool last, char* out);

  uint64_t chunks() const { return chunks_; }

 private:
  Aead::Nonce NextNonce(bool last) const;

  Aead aead_;
  uint64_t chunks_ = 0;
};

class Encryptor {
 public:
  // Takes the next bytes of the encrypted file.
  using Output = std::function<void(std::string_view)>;

  // Throws kInvalidSpec for no recipients, or too many.
  Encryptor(std::span<const Recipient> recipients, Budget& budget, Output output);

  // Starts a file with a fresh key, and forgets any that is unfinished.
  void Start();
  // `last` ends the file.
  void Write(std::string_view bytes, bool last);

 private:
  void Seal(std::string_view rest, bool last);
  void Flush();

  std::vector<Recipient> recipients_;
  Output output_;
  Reservation contexts_;
  Buffer held_;
  Buffer sealed_;
  ChunkCipher cipher_;
};

class Decryptor {
 public:
  // Reads the next bytes of the encrypted file, and returns their number, which is 0 at the end.
  using Input = std::function<size_t(std::span<char>)>;

  Decryptor(std::span<const Identity> identities, Budget& budget, Input input);

  // Reads the header of a file, which messages call `name`. Throws as OpenHeader() does.
  void Start(std::string_view name);
  // Returns the next bytes, which are authentic and last until the next call. They are empty only
  // once the whole file has proved authentic. Throws kDumpDamaged.
  std::string_view Next();

 private:
  void Refill();

  std::vector<Identity> identities_;
  Input input_;
  Reservation contexts_;
  Buffer buffer_;
  size_t taken_ = 0;  // The bytes at the front of the buffer that have been dealt with.
  ChunkCipher cipher_;
  std::string name_;
  bool ended_ = false;
};

}  // namespace headroom::age
