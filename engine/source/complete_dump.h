#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>

#include "engine/dumpfile/manifest.h"
#include "engine/storage/storage.h"

namespace headroom {

// A finished dump, Headroom's or another tool's, opened for reading.
class CompleteDump {
 public:
  // Throws kDumpNotFound, kDumpIncomplete, kUnsupportedDump or kDumpDamaged; and
  // kMemoryLimitTooSmall if the manifest would not fit a job of `job_memory`.
  CompleteDump(const Storage& storage, Bytes job_memory, const std::stop_token& stop);
  explicit CompleteDump(Manifest surveyed);

  const Manifest& manifest() const { return manifest_; }

  // Returns a value that differs between two dumps unless their files and their times to the second
  // are the same. Copying or moving a dump does not change it.
  const std::string& fingerprint() const { return fingerprint_; }

  // Reduces the dump to `content`, after which it counts as another dump. Throws kInvalidSpec if it
  // has no such content.
  void Restrict(Content content);

  // Throws kDumpDamaged unless the file is there, with its size. Reads nothing.
  void RequirePresent(const StoredFile& file) const;

 private:
  Manifest ReadManifest(const Storage& storage, Bytes job_memory) const;
  void TakeFingerprint();

  std::map<std::string, Bytes, std::less<>> sizes_;
  Manifest manifest_;
  std::string fingerprint_;
};

}  // namespace headroom
