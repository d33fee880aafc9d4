#pragma once

#include <stop_token>
#include <string>

#include "engine/dumpfile/manifest.h"

namespace headroom {

// Reads files that came without a manifest, to learn what one would say. So it also finds any that
// cannot be parsed, before a row is loaded.
class Surveyor {
 public:
  // It stays within `memory`.
  Surveyor(const Storage& storage, Bytes memory, std::stop_token stop,
           std::span<const age::Identity> identities = {});

  // Both read the file and set its checksum. Count() also fills in its rows and sizes.
  std::string ReadText(StoredFile& file, Bytes limit);
  void Count(DataFile& file, const RowOpener& open_rows);

  // Returns a reader of the file's decompressed bytes, which is valid until another file is opened.
  PackedReader& Open(const std::string& name);

  Budget& budget() { return budget_; }
  Buffer& scratch() { return read_ahead_; }
  // Returns the decompressor memory that the files read so far need.
  Bytes decompressor_memory() const { return reader_.peak_decompressor_memory(); }

 private:
  const Storage& storage_;
  std::stop_token stop_;
  Budget budget_;
  PackedReader reader_;
  Buffer read_ahead_;
  RowBatch batch_;
};

}  // namespace headroom
