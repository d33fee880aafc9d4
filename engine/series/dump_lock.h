#pragma once

// These locks keep a prune out of the way of those who read or write a dump.
// docs/reference/retention.md says what holds in a folder and on S3.

#include <memory>
#include <stop_token>
#include <string>

#include "engine/storage/storage.h"

namespace headroom {

struct ReadMark {
  // It is null if a prune would remove nothing here, or marking failed.
  std::shared_ptr<void> hold;
  std::string warning;  // It is set if the dump could not be marked.
};

// Keeps any prune off the dump while the result lives. If one has begun, it waits for that first.
ReadMark MarkAsRead(const std::string& location, const std::stop_token& stop);

enum class DumpUse { kNone, kRead, kWritten };

// Locks one dump's folder for the process that would remove it.
class DumpLock {
 public:
  virtual ~DumpLock() = default;

  virtual Storage& folder() = 0;

  // Returns how the dump is being used. It changes nothing.
  virtual DumpUse CurrentUse() = 0;
  // Tries to lock the dump, and returns how it is being used. After kNone, readers and writers are
  // kept out while this object lives.
  virtual DumpUse TryAcquire() = 0;

  // The next two functions need the lock. A crash in Rename() leaves the file under one name or
  // both.
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  // Removes the lock and the marks, and the folder if that empties it. No call may follow it.
  virtual void RemoveFolder() = 0;
};

std::unique_ptr<DumpLock> OpenDumpLock(const std::string& location, const std::stop_token& stop);

// MarkAsRead() and OpenDumpLock() choose among these by the kind of location.
ReadMark MarkInFolder(const std::string& path, const std::stop_token& stop);
ReadMark MarkOnS3(const std::string& url, const std::stop_token& stop);
std::unique_ptr<DumpLock> OpenLocalDumpLock(const std::string& path);
std::unique_ptr<DumpLock> OpenS3DumpLock(const std::string& url, const std::stop_token& stop);

}  // namespace headroom
