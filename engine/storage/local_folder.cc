#include "engine/storage/local_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include "engine/storage/partial_file.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

// How much is read before it is dropped from the page cache.
constexpr Bytes kReadWindow = 512 * kKiB;
constexpr Bytes kReadAhead = 1 * kMiB;
// The kernel cuts each request to the disk's own read-ahead, which is this by default.
constexpr Bytes kReadAheadStep = 128 * kKiB;

class FileSink final : public Sink {
 public:
  FileSink(const fs::path& folder, const std::string& name, Publisher& publisher)
      : file_(std::make_unique<PartialFile>(folder, name)), publisher_(publisher) {}

  void Write(std::string_view bytes) override { file_->Write(bytes); }
  void Finish() override { publisher_.Publish(std::move(file_)); }

 private:
  std::unique_ptr<PartialFile> file_;
  Publisher& publisher_;
};

// The kernel's read-ahead follows the disk's setting, and can cache tens of MiB of each open file.
// So it is turned off, and the reader asks for a window of its own. A pipe ignores all this advice.
class FileSource final : public Source {
 public:
  explicit FileSource(fs::path path) : path_(std::move(path)), file_(path_, O_RDONLY) {
    posix_fadvise(file_.get(), 0, 0, POSIX_FADV_RANDOM);
  }
  ~FileSource() override { file_.DropCache(0); }

  size_t Read(std::span<char> out) override {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file_.get(), out.data(), out.size()));
    if (size < 0) ThrowIo("read", path_);
    if ((offset_ + size) / kReadWindow > offset_ / kReadWindow) file_.DropCache(offset_ + size);
    offset_ += size;
    if (size == std::ssize(out)) ReadAhead();
    return size;
  }

 private:
  // The window grows with what was read, so that a look at a file's start fetches little else.
  void ReadAhead() {
    const Bytes end = offset_ + std::min(2 * offset_, kReadAhead);
    for (requested_ = std::max(requested_, offset_); requested_ + kReadAheadStep <= end;
         requested_ += kReadAheadStep) {
      posix_fadvise(file_.get(), requested_, kReadAheadStep, POSIX_FADV_WILLNEED);
    }
  }

  fs::path path_;
  Descriptor file_;
  Bytes offset_ = 0;
  Bytes requested_ = 0;  // The end of what the kernel was asked to fetch.
};

class LocalFolder final : public Storage {
 public:
  explicit LocalFolder(fs::path path) : path_(std::move(path)) {}

  std::string location() const override { return path_; }

  std::map<std::string, Bytes, std::less<>> List() const override {
    std::map<std::string, Bytes, std::less<>> files;
    ForEachName([&](const std::string& name) {
      std::error_code gone;
      const auto size = fs::file_size(path_ / name, gone);
      if (!gone) files[name] = static_cast<Bytes>(size);
    });
    return files;
  }

  void ForEachName(const std::function<void(const std::string&)>& take) const override {
    publisher_.Flush();
    try {
      if (!fs::exists(path_)) return;
      for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
        std::error_code gone;
        if (entry.is_regular_file(gone)) take(entry.path().filename());
      }
    } catch (const fs::filesystem_error& error) {
      ThrowIo("list", path_, error.code().value());
    }
  }

  std::unique_ptr<Source> Open(const std::string& name) const override {
    publisher_.FlushIfWaiting(path_ / name);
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

  bool TryLockAs(std::string_view lock_file) override {
    std::error_code error;
    fs::create_directories(path_, error);
    if (error) ThrowIo("create", path_, error.value());
    lock_.emplace(path_ / lock_file, O_RDWR | O_CREAT | O_NOFOLLOW);
    // Some network file systems have no locks; the owner marker is then the only guard.
    return flock(lock_->get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

  std::unique_ptr<Sink> Create(const std::string& name) override {
    publisher_.FlushIfWaiting(path_ / name);
    return std::make_unique<FileSink>(path_, name, publisher_);
  }

  void Append(const std::string& name, std::string_view bytes) override {
    const Descriptor file(path_ / name, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
    const ssize_t written = TEMP_FAILURE_RETRY(write(file.get(), bytes.data(), bytes.size()));
    if (written != std::ssize(bytes)) ThrowIo("write", path_ / name, written < 0 ? errno : ENOSPC);
  }

  void Remove(const std::string& name) override {
    publisher_.FlushIfWaiting(path_ / name);
    if (unlink((path_ / name).c_str()) != 0 && errno != ENOENT) ThrowIo("remove", path_ / name);
  }

  void Sync() override {
    publisher_.Flush();
    const Descriptor folder(path_, O_RDONLY | O_DIRECTORY);
    if (fsync(folder.get()) != 0 && errno != EINVAL) ThrowIo("sync", path_);
  }

 private:
  fs::path path_;
  std::optional<Descriptor> lock_;
  mutable Publisher publisher_;  // It is destroyed while the lock is still held.
};

}  // namespace

std::unique_ptr<Storage> OpenLocalFolder(fs::path path) {
  return std::make_unique<LocalFolder>(std::move(path));
}

}  // namespace headroom
