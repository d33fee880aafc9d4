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
  Surveyor(const Storage& storage, Bytes memory, std::stop_token stop);

  // Each gives the file its checksum. Count() also fills in the rest.
  std::string ReadText(StoredFile& file, Bytes limit);
  void Count(DataFile& file, const RowOpener& open_rows);

  // The file's decompressed bytes, until another is opened.
  PackedReader& Open(const std::string& name);

  Budget& budget() { return budget_; }
  Buffer& scratch() { return read_ahead_; }
  // What the files read so far need.
  Bytes decompressor_memory() const { return reader_.peak_decompressor_memory(); }

 private:
  std::stop_token stop_;
  Budget budget_;
  PackedReader reader_;
  Buffer read_ahead_;
  RowBatch batch_;
};

}  // namespace headroom
