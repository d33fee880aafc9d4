#include "engine/storage/local_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <system_error>
#include <utility>

#include "engine/storage/partial_file.h"

namespace headroom {
namespace {

namespace fs = std::filesystem;

// How much is read at once, or else before it is dropped from the page cache.
constexpr Bytes kReadWindow = 512 * kKiB;
// Direct reads need this of their memory, offset and size.
constexpr size_t kAlignment = 4 * kKiB;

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
// So it is turned off, and a large file is read past the cache if its file system allows that.
class FileSource final : public Source {
 public:
  explicit FileSource(fs::path path) : path_(std::move(path)), file_(path_, O_RDONLY) {
    posix_fadvise(file_.get(), 0, 0, POSIX_FADV_RANDOM);
    struct stat status {};
    is_direct_ = fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode) &&
                 status.st_size > kReadWindow && fcntl(file_.get(), F_SETFL, O_DIRECT) == 0;
    if (is_direct_) window_ = std::make_unique_for_overwrite<Window>();
  }
  ~FileSource() override { file_.DropCache(0); }

  size_t Read(std::span<char> out) override {
    if (!window_) return Fetch(out);
    if (unread_.empty()) unread_ = {window_->bytes.data(), Fetch(window_->bytes)};
    const size_t size = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(size);
    return size;
  }

 private:
  struct alignas(kAlignment) Window {
    std::array<char, kReadWindow> bytes;
  };

  size_t Fetch(std::span<char> out) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(file_.get(), out.data(), out.size()));
    // A direct read may be refused after a short one, or by a file system under an overlay.
    if (size < 0 && errno == EINVAL && std::exchange(is_direct_, false)) {
      fcntl(file_.get(), F_SETFL, 0);
      return Fetch(out);
    }
    if (size < 0) ThrowIo("read", path_);
    if ((offset_ + size) / kReadWindow > offset_ / kReadWindow) file_.DropCache(offset_ + size);
    offset_ += size;
    return size;
  }

  fs::path path_;
  Descriptor file_;
  bool is_direct_ = false;
  std::unique_ptr<Window> window_;
  std::string_view unread_;  // It lies in the window.
  Bytes offset_ = 0;
};

class LocalFolder final : public Storage {
 public:
  explicit LocalFolder(fs::path path) : path_(std::move(path)) {}

  std::string location() const override { return path_; }
  Bytes read_cost() const override { return kReadWindow; }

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

  std::optional<uint64_t> Revision(const std::string& name) const override {
    const Descriptor file(path_ / name, O_RDONLY);  // Without this, NFS answers from its cache.
    struct stat status {};
    if (fstat(file.get(), &status) != 0) return std::nullopt;
    return std::hash<std::string>()(fmt::format("{} {} {} {}", status.st_ino, status.st_size,
                                                status.st_ctim.tv_sec, status.st_ctim.tv_nsec));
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
