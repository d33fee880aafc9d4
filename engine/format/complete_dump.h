#pragma once

#include <map>
#include <string>

#include "engine/format/manifest.h"
#include "engine/storage/storage.h"

namespace headroom {

// A finished dump, opened for reading.
class CompleteDump {
 public:
  // Throws kDumpNotFound, kDumpIncomplete, kUnsupportedDump or kDumpDamaged; and
  // kMemoryLimitTooSmall if the manifest would not fit a job of `job_memory`.
  CompleteDump(const Storage& storage, Bytes job_memory);

  const Manifest& manifest() const { return manifest_; }

  // Differs between any two dumps, and stays when one is copied or moved.
  const std::string& fingerprint() const { return fingerprint_; }

  // Throws kDumpDamaged unless the file is there, with its size. Reads nothing.
  void RequirePresent(const StoredFile& file) const;

 private:
  std::map<std::string, Bytes, std::less<>> sizes_;
  Manifest manifest_;
  std::string fingerprint_;
};

}  // namespace headroom
