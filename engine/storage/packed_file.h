#pragma once

// A dump keeps its files compressed, with a checksum of the stored bytes. A writer or reader
// belongs to one worker and serves one file after another.

#include <memory>
#include <string>

#include "engine/memory/buffer.h"
#include "engine/storage/checksum.h"
#include "engine/storage/codec.h"
#include "engine/storage/storage.h"

namespace headroom {

struct StoredFile {
  std::string name;
  Bytes size = 0;
  std::string checksum;

  bool operator==(const StoredFile&) const = default;
};

class PackedWriter {
 public:
  PackedWriter(Storage& storage, Compression compression, Budget& budget);

  // Starts a new file, and discards the file that is open, if any. The name gets the compression's
  // suffix.
  void Open(const std::string& name);
  void Write(std::string_view bytes) { Pack(bytes, false); }
  StoredFile Finish(std::string_view last_bytes);
  void Discard() { sink_.reset(); }

 private:
  void Pack(std::string_view bytes, bool last);

  Storage& storage_;
  std::string_view suffix_;
  Reservation open_file_;
  std::unique_ptr<Codec> codec_;
  Buffer packed_;
  Checksum checksum_;
  std::unique_ptr<Sink> sink_;
  StoredFile file_;
};

class PackedReader final : public Source {
 public:
  PackedReader(const Storage& storage, Compression compression, Budget& budget)
      : PackedReader(storage, MakeDecompressor(compression, budget), budget) {}
  PackedReader(const Storage& storage, std::unique_ptr<Codec> codec, Budget& budget);

  // Reads the stored bytes through. Throws kDumpDamaged if they are not those of `file`.
  void Verify(const StoredFile& file);
  std::string ChecksumOf(const std::string& name);

  void Open(const std::string& name);
  // Throws kDumpDamaged if the file is cut short or cannot be decompressed.
  size_t Read(std::span<char> out) override;

  // These two cover the stored bytes that Read() has taken since Open().
  Bytes stored_bytes() const { return stored_bytes_; }
  std::string checksum() const { return checksum_.Hex(); }

  Bytes peak_decompressor_memory() const { return codec_->peak_memory(); }

 private:
  const Storage& storage_;
  Reservation open_file_;
  std::unique_ptr<Codec> codec_;
  Buffer packed_;
  std::string name_;
  std::unique_ptr<Source> source_;
  std::string_view unread_;
  Checksum checksum_;
  Bytes stored_bytes_ = 0;
  bool source_ended_ = false;
  bool frame_ended_ = false;
};

}  // namespace headroom
