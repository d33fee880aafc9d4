#include "engine/storage/local_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include "engine/base/locate.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

// One window of a file is being filled while the one before it goes to disk.
constexpr Bytes kCacheWindow = kOpenFileCost / 2;

[[noreturn]] void ThrowIo(std::string_view action, const fs::path& path, int code = errno) {
  std::string_view fix;
  if (code == ENOSPC || code == EDQUOT) fix = "; free some space or use a larger volume";
  if (code == EACCES) fix = "; check the folder's owner and mode, and in a pod its fsGroup";
  throw Located({Reason::kStorageFailed, "cannot {} {}: {}{}", action, path.string(),
                 std::generic_category().message(code), fix},
                {.file = path.filename()});
}

class Descriptor {
 public:
  // Dumps hold users' data, so they are closed to other users.
  Descriptor(const fs::path& path, int flags) : fd_(open(path.c_str(), flags | O_CLOEXEC, 0660)) {
    if (fd_ < 0) ThrowIo((flags & O_CREAT) != 0 ? "create" : "open", path);
  }
  ~Descriptor() { close(fd_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return fd_; }
  void DropCache(Bytes end) const { posix_fadvise(fd_, 0, end, POSIX_FADV_DONTNEED); }

 private:
  int fd_;
};

class FileSink final : public Sink {
 public:
  FileSink(const fs::path& folder, const std::string& name)
      : path_(folder / name),
        partial_(folder / (std::string(kPartialPrefix) + name)),
        file_(partial_, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW) {}

  ~FileSink() override {
    if (!finished_) unlink(partial_.c_str());
  }

  void Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const size_t size = std::min<size_t>(bytes.size(), kCacheWindow - size_ % kCacheWindow);
      const ssize_t written = TEMP_FAILURE_RETRY(write(file_.get(), bytes.data(), size));
      if (written < 0) ThrowIo("write", path_);
      bytes.remove_prefix(written);
      size_ += written;
      if (size_ % kCacheWindow == 0) WriteBehind();
    }
  }

  void Finish() override {
    if (fdatasync(file_.get()) != 0) ThrowIo("write", path_);
    file_.DropCache(0);
    if (rename(partial_.c_str(), path_.c_str()) != 0) ThrowIo("create", path_);
    finished_ = true;
  }

 private:
  void WriteBehind() {
    const Bytes newest = size_ - kCacheWindow;
    sync_file_range(file_.get(), newest, kCacheWindow, SYNC_FILE_RANGE_WRITE);
    if (newest == 0) return;
    // The kernel reports a failed write only once, so it must not be lost here.
    if (sync_file_range(file_.get(), newest - kCacheWindow, kCacheWindow,
                        SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER) != 0 &&
        errno != ENOSYS) {
      ThrowIo("write", path_);
    }
    file_.DropCache(newest);
  }

  fs::path path_;
  fs::path partial_;
  Descriptor file_;
  Bytes size_ = 0;
  bool finished_ = false;
};

class FileSource final : public Source {
 public:
  explicit FileSource(fs::path path) : path_(std::move(path)), file_(path_, O_RDONLY) {}
  ~FileSource() override { file_.DropCache(0); }

  size_t Read(std::span<char> out) override {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file_.get(), out.data(), out.size()));
    if (size < 0) ThrowIo("read", path_);
    if ((offset_ + size) / kCacheWindow > offset_ / kCacheWindow) file_.DropCache(offset_ + size);
    offset_ += size;
    return size;
  }

 private:
  fs::path path_;
  Descriptor file_;
  Bytes offset_ = 0;
};

class LocalFolder final : public Storage {
 public:
  explicit LocalFolder(fs::path path) : path_(std::move(path)) {}

  std::string location() const override { return path_; }

  std::map<std::string, Bytes, std::less<>> List() const override {
    std::map<std::string, Bytes, std::less<>> files;
    try {
      if (!fs::exists(path_)) return files;
      for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
        std::error_code gone;
        const auto size = entry.file_size(gone);
        if (!gone) files[entry.path().filename()] = static_cast<Bytes>(size);
      }
    } catch (const fs::filesystem_error& error) {
      ThrowIo("list", path_, error.code().value());
    }
    return files;
  }

  std::unique_ptr<Source> Open(const std::string& name) const override {
    return std::make_unique<FileSource>(path_ / name);
  }

  std::vector<std::unique_ptr<Storage>> Subfolders() const override {
    std::vector<std::unique_ptr<Storage>> folders;
    std::error_code error;
    for (fs::directory_iterator entry(path_, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code gone;
      if (entry->is_directory(gone)) folders.push_back(OpenLocalFolder(entry->path()));
    }
    if (error) ThrowIo("list", path_, error.value());
    return folders;
  }

  std::optional<std::time_t> WrittenAt(const std::string& name) const override {
    struct stat status {};
    if (stat((path_ / name).c_str(), &status) != 0) return std::nullopt;
    return status.st_mtime;
  }

  bool TryLock() override {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) ThrowIo("create", path_, error.value());
    lock_.emplace(path_ / kLockFile, O_RDWR | O_CREAT | O_NOFOLLOW);
    // Some network file systems have no locks; the owner marker is then the only guard.
    return flock(lock_->get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

  std::unique_ptr<Sink> Create(const std::string& name) override {
    return std::make_unique<FileSink>(path_, name);
  }

  void Append(const std::string& name, std::string_view bytes) override {
    const Descriptor file(path_ / name, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (written != std::ssize(bytes)) ThrowIo("write", path_ / name, written < 0 ? errno : ENOSPC);
  }

  void Remove(const std::string& name) override {
    if (unlink((path_ / name).c_str()) != 0 && errno != ENOENT) ThrowIo("remove", path_ / name);
  }

  void Sync() override {
    const Descriptor folder(path_, O_RDONLY | O_DIRECTORY);
    if (fsync(folder.get()) != 0 && errno != EINVAL) ThrowIo("sync", path_);
  }

 private:
  fs::path path_;
  std::optional<Descriptor> lock_;
};

}  // namespace

std::unique_ptr<Storage> OpenLocalFolder(fs::path path) {
  return std::make_unique<LocalFolder>(std::move(path));
}

}  // namespace headroom
