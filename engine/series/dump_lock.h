#pragma once

// How a prune keeps out of the way of those who read or write a dump. docs/retention.md says what
// holds in a folder and on S3.

#include <memory>
#include <stop_token>
#include <string>

#include "engine/storage/storage.h"

namespace headroom {

struct ReadMark {
  std::shared_ptr<void> hold;  // Null if there is nothing that a prune would remove, or no way.
  std::string warning;         // If there was no way.
};

// Keeps any prune off the dump while the result lives. If one has begun, it waits for that first.
ReadMark MarkAsRead(const std::string& location, const std::stop_token& stop);

enum class Use { kNone, kRead, kWritten };

// One dump's folder, for the one who would remove it.
class DumpLock {
 public:
  virtual ~DumpLock() = default;

  virtual Storage& folder() = 0;

  // Changes nothing.
  virtual Use Look() = 0;
  // If it returns kNone, readers and writers are kept out while this object lives.
  virtual Use Take() = 0;

  // These need Take(). A crash leaves the file under one name or both.
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  // Removes the lock and the marks, and the folder if that empties it. The last call.
  virtual void RemoveFolder() = 0;
};

std::unique_ptr<DumpLock> OpenDumpLock(const std::string& location, const std::stop_token& stop);

// What the two above choose between.
ReadMark MarkInFolder(const std::string& path, const std::stop_token& stop);
ReadMark MarkOnS3(const std::string& url, const std::stop_token& stop);
std::unique_ptr<DumpLock> OpenLocalDumpLock(const std::string& path);
std::unique_ptr<DumpLock> OpenS3DumpLock(const std::string& url, const std::stop_token& stop);

}  // namespace headroom
