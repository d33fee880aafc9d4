#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "engine/storage/descriptor.h"

namespace headroom {

// A local file that is being written under another name. Unless published, it is removed.
class PartialFile {
 public:
  PartialFile(const std::filesystem::path& folder, const std::string& name);
  ~PartialFile();

  // Appends `bytes`, and keeps at most kOpenFileCost of the file in the page cache.
  void Write(std::string_view bytes);

 private:
  friend class Publisher;

  void WriteBehind();
  void Rename();

  std::filesystem::path path_;
  std::filesystem::path partial_;
  Descriptor file_;
  Bytes size_ = 0;
  bool published_ = false;
};

// Gives files their names, each only once its bytes are durable. Where small files are many, they
// wait and share one sync. It is safe for concurrent use.
class Publisher {
 public:
  Publisher() = default;
  // Publishes the files that wait, so that the next attempt can keep them.
  ~Publisher();

  void Publish(std::unique_ptr<PartialFile> file);
  // Returns once no earlier file waits.
  void Flush();
  // Flushes if that file is waiting. Call it before reading, removing or writing the file.
  void FlushIfWaiting(const std::filesystem::path& path);

 private:
  std::mutex flushing_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<PartialFile>> waiting_;
  std::set<std::string> unnamed_;  // The paths of the files that wait or are being flushed.
  Bytes waiting_bytes_ = 0;
  int64_t small_files_ = 0;
};

}  // namespace headroom
