// Readers share a lock on the owner marker. That takes no right to write, and ends with the
// process.

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>

#include "engine/base/clock.h"
#include "engine/base/error.h"
#include "engine/dumpfile/layout.h"
#include "engine/series/dump_lock.h"
#include "engine/storage/local_folder.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

class FileLock {
 public:
  FileLock(const fs::path& file, int flags) : fd_(open(file.c_str(), flags | O_CLOEXEC)) {}
  ~FileLock() {
    if (is_open()) close(fd_);
  }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

  bool is_open() const { return fd_ >= 0; }
  // Returns 0 or the errno, which is EWOULDBLOCK if another process stands in the way.
  int Try(int kind) const { return flock(fd_, kind | LOCK_NB) == 0 ? 0 : errno; }

 private:
  int fd_;
};

class LocalDumpLock final : public DumpLock {
 public:
  explicit LocalDumpLock(fs::path path) : path_(std::move(path)), folder_(OpenLocalFolder(path_)) {}

  Storage& folder() override { return *folder_; }

  DumpUse CurrentUse() override {
    if (FileLock(path_ / kLockFile, O_RDONLY).Try(LOCK_SH) == EWOULDBLOCK) return DumpUse::kWritten;
    return FileLock(path_ / kOwnerFile, O_RDONLY).Try(LOCK_EX) == EWOULDBLOCK ? DumpUse::kRead
                                                                              : DumpUse::kNone;
  }

  DumpUse TryAcquire() override {
    if (!folder_->TryLock()) return DumpUse::kWritten;
    // NFS grants an exclusive lock only on a file that is open for writing.
    const FileLock& marker = marker_.emplace(path_ / kOwnerFile, O_RDWR);
    if (!marker.is_open() && errno != ENOENT) Fail("lock", kOwnerFile);
    return marker.Try(LOCK_EX) == EWOULDBLOCK ? DumpUse::kRead : DumpUse::kNone;
  }

  // It needs no free space, and a full disk is when a prune matters most.
  void Rename(const std::string& from, const std::string& to) override {
    if (rename((path_ / from).c_str(), (path_ / to).c_str()) != 0) Fail("rename", from);
  }

  void RemoveFolder() override {
    folder_->Remove(std::string(kLockFile));
    // NFS keeps a removed file in its folder while it is open.
    marker_.reset();
    folder_.reset();
    rmdir(path_.c_str());  // It stays if it holds anything else.
  }

 private:
  [[noreturn]] void Fail(std::string_view action, std::string_view name, int code = errno) const {
    throw Error(Reason::kStorageFailed, "cannot {} {}: {}", action, (path_ / name).string(),
                std::generic_category().message(code));
  }

  fs::path path_;
  std::unique_ptr<Storage> folder_;
  std::optional<FileLock> marker_;
};

}  // namespace

ReadMark MarkInFolder(const std::string& path, const std::stop_token& stop) {
  auto lock = std::make_shared<FileLock>(fs::path(path) / kOwnerFile, O_RDONLY);
  int error = lock->is_open() ? 0 : errno;
  if (error == ENOENT || error == ENOTDIR) return {};
  while (lock->is_open() && (error = lock->Try(LOCK_SH)) == EWOULDBLOCK) {
    Sleep(std::chrono::milliseconds(100), stop);
    ThrowIfStopped(stop);
  }
  if (error == 0) return {lock};
  return {nullptr, fmt::format("A prune cannot tell that the dump is being read, because {} cannot "
                               "be locked: {}.",
                               kOwnerFile, std::generic_category().message(error))};
}

std::unique_ptr<DumpLock> OpenLocalDumpLock(const std::string& path) {
  return std::make_unique<LocalDumpLock>(path);
}

}  // namespace headroom
