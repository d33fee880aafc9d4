#include "engine/storage/partial_file.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "engine/storage/storage.h"

namespace headroom {
namespace {

// One window of a file is being filled while the one before it goes to disk.
constexpr Bytes kWriteWindow = kOpenFileCost / 2;

constexpr Bytes kSmallFile = 256 * kKiB;
// A shared sync also writes whatever else waits on that file system, so few files go without.
constexpr int64_t kSyncedAlone = 128;
// Counting a file as this much at least also bounds the open descriptors.
constexpr Bytes kLeastFileCost = 8 * kKiB;

}  // namespace

PartialFile::PartialFile(const std::filesystem::path& folder, const std::string& name)
    : path_(folder / name),
      partial_(folder / (std::string(kPartialPrefix) + name)),
      file_(partial_, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW) {}

PartialFile::~PartialFile() {
  if (!published_) unlink(partial_.c_str());
}

void PartialFile::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t size = std::min<size_t>(bytes.size(), kWriteWindow - size_ % kWriteWindow);
    const ssize_t written = TEMP_FAILURE_RETRY(write(file_.get(), bytes.data(), size));
    if (written < 0) ThrowIo("write", path_);
    bytes.remove_prefix(written);
    size_ += written;
    if (size_ % kWriteWindow == 0) WriteBehind();
  }
}

void PartialFile::WriteBehind() {
  const Bytes newest = size_ - kWriteWindow;
  sync_file_range(file_.get(), newest, kWriteWindow, SYNC_FILE_RANGE_WRITE);
  if (newest == 0) return;
  // The kernel reports a failed write only once, so it must not be lost here.
  if (sync_file_range(file_.get(), newest - kWriteWindow, kWriteWindow,
                      SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
      errno != ENOSYS) {
    ThrowIo("write", path_);
  }
  file_.DropCache(newest);
}

void PartialFile::Rename() {
  file_.DropCache(0);
  if (rename(partial_.c_str(), path_.c_str()) != 0) ThrowIo("create", path_);
  published_ = true;
}

Publisher::~Publisher() {
  try {
    Flush();
  } catch (const Error& error) {
    spdlog::debug("Some finished files are lost to the next attempt: {}", error.what());
  }
}

void Publisher::Publish(std::unique_ptr<PartialFile> file) {
  std::unique_lock lock(mutex_);
  // Files that mark or lock a folder are hidden ones, and others wait to see them.
  if (file->size_ > kSmallFile || file->path_.filename().native().starts_with('.') ||
      ++small_files_ <= kSyncedAlone) {
    lock.unlock();
    if (fdatasync(file->file_.get()) != 0) ThrowIo("write", file->path_);
    file->Rename();
    return;
  }
  waiting_bytes_ += std::max(file->size_, kLeastFileCost);
  unnamed_.insert(file->path_);
  waiting_.push_back(std::move(file));
  if (waiting_bytes_ < kWriteWindow) return;
  lock.unlock();
  Flush();
}

void Publisher::Flush() {
  const std::scoped_lock flushing(flushing_);
  std::unique_lock lock(mutex_);
  const auto files = std::exchange(waiting_, {});
  waiting_bytes_ = 0;
  lock.unlock();
  if (files.empty()) return;
  // A network file system sends a file, and reports a failure, when a descriptor is closed.
  for (const auto& file : files) {
    if (close(dup(file->file_.get())) != 0) ThrowIo("write", file->path_);
  }
  if (syncfs(files.front()->file_.get()) != 0) ThrowIo("write", files.front()->path_);
  for (const auto& file : files) {
    // Before Linux 5.8, syncfs reports no failed write.
    if (sync_file_range(file->file_.get(), 0, 0, SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
        errno != ENOSYS)
      ThrowIo("write", file->path_);
    file->Rename();
  }
  lock.lock();
  for (const auto& file : files) unnamed_.erase(file->path_);
}

void Publisher::FlushIfWaiting(const std::filesystem::path& path) {
  std::unique_lock lock(mutex_);
  if (!unnamed_.contains(path)) return;
  lock.unlock();
  Flush();
}

}  // namespace headroom
