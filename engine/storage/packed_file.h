#pragma once

// A dump keeps its files compressed and perhaps then encrypted, with a checksum of the stored
// bytes. A writer or reader belongs to one worker and serves one file after another.

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "engine/memory/buffer.h"
#include "engine/storage/age/cipher.h"
#include "engine/storage/checksum.h"
#include "engine/storage/codec.h"
#include "engine/storage/storage.h"

namespace headroom {

struct StoredFile {
  std::string name;
  Bytes size = 0;
  std::string checksum;
  // The storage's revision of it before this process took the checksum. No manifest holds it.
  std::optional<uint64_t> revision;

  bool operator==(const StoredFile&) const = default;
};

class PackedWriter {
 public:
  // With recipients, it encrypts each file to them, and charges age::kCipherCost more.
  PackedWriter(Storage& storage, Compression compression, Budget& budget,
               std::span<const age::Recipient> recipients = {});

  // Starts a new file, and discards the file that is open, if any. The name gets the compression's
  // suffix, and then age::kSuffix if the file is encrypted.
  void Open(const std::string& name);
  void Write(std::string_view bytes) { Pack(bytes, false); }
  StoredFile Finish(std::string_view last_bytes);
  void Discard() { sink_.reset(); }

 private:
  void Pack(std::string_view bytes, bool last);
  void Store(std::string_view bytes);

  Storage& storage_;
  std::string suffix_;
  Reservation open_file_;
  std::unique_ptr<Codec> codec_;
  Buffer packed_;
  std::optional<age::Encryptor> encryptor_;
  Checksum checksum_;
  std::unique_ptr<Sink> sink_;
  StoredFile file_;
};

class PackedReader final : public Source {
 public:
  // The identities decrypt files whose names end in age::kSuffix. With any, it charges
  // age::kCipherCost more.
  PackedReader(const Storage& storage, Compression compression, Budget& budget,
               std::span<const age::Identity> identities = {})
      : PackedReader(storage, MakeDecompressor(compression, budget), budget, identities) {}
  PackedReader(const Storage& storage, std::unique_ptr<Codec> codec, Budget& budget,
               std::span<const age::Identity> identities = {});

  // Throws kDumpDamaged if the stored bytes are not those of `file`. It reads them through, which
  // needs no key, unless the file still has its revision.
  void Verify(const StoredFile& file);
  std::string ChecksumOf(const std::string& name);

  // Throws kWrongKey if no identity opens an encrypted file, and kDumpDamaged if its header is
  // damaged.
  void Open(const std::string& name);
  // Does what Verify() and Open() do, and fetches a small file only once.
  void OpenVerified(const StoredFile& file);
  // Throws kDumpDamaged if the file is cut short, or cannot be decrypted or decompressed.
  size_t Read(std::span<char> out) override;

  // These two cover the stored bytes that Open() and Read() have taken from the file.
  Bytes stored_bytes() const { return stored_bytes_; }
  std::string checksum() const { return checksum_.Hex(); }

  Bytes peak_decompressor_memory() const { return codec_->peak_memory(); }

 private:
  void OpenStored(const std::string& name);
  size_t ReadStored(std::span<char> out);

  const Storage& storage_;
  Reservation open_file_;
  std::unique_ptr<Codec> codec_;
  Buffer packed_;
  std::optional<age::Decryptor> decryptor_;
  std::string name_;
  bool encrypted_ = false;
  std::unique_ptr<Source> source_;
  std::string_view unread_;
  Checksum checksum_;
  Bytes stored_bytes_ = 0;
  bool source_ended_ = false;
  bool frame_ended_ = false;
};

}  // namespace headroom
