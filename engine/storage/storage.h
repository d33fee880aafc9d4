#pragma once

#include <array>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/sizing/costs.h"

namespace headroom {

// The files that a Storage keeps for itself: its lock, and files that were never finished.
inline constexpr std::string_view kLockFile = ".headroom-lock";
inline constexpr std::string_view kPartialPrefix = ".partial-";

// The files that describe a dump. Retention reads them, so they are never put in an archive.
inline constexpr std::array<std::string_view, 2> kDescribingFiles = {"manifest.json", "metadata"};

// A file is in an archive storage class, and cannot be read until it is restored. It can still be
// listed and removed. The reason is kStorageFailed.
class ArchivedObject : public Error {
 public:
  using Error::Error;
};

// A file being written. It appears under its name, whole and durable, only through Finish(),
// and to other processes at the latest by Storage::Sync(). Destroying it earlier discards it.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual void Write(std::string_view bytes) = 0;
  virtual void Finish() = 0;
};

class Source {
 public:
  virtual ~Source() = default;
  // Returns the number of bytes read, which is 0 only at the end.
  virtual size_t Read(std::span<char> out) = 0;
};

// One flat folder of files. It is safe for concurrent use. A failure names the file, and is
// kStorageFailed unless another attempt may get past it.
class Storage {
 public:
  virtual ~Storage() = default;

  // Returns the folder's path or URL, which never holds a secret.
  virtual std::string location() const = 0;

  // These return the memory that one open file takes, which the caller charges to the budget.
  virtual Bytes read_cost() const { return 0; }
  virtual Bytes write_cost() const { return kOpenFileCost; }

  // Returns the files' names and sizes. The map is empty if the folder does not exist.
  virtual std::map<std::string, Bytes, std::less<>> List() const = 0;
  // Visits the same names in any order, without holding them. `take` may remove its file.
  virtual void ForEachName(const std::function<void(const std::string&)>& take) const {
    for (const auto& [name, size] : List()) take(name);
  }
  virtual std::unique_ptr<Source> Open(const std::string& name) const = 0;

  virtual std::vector<std::unique_ptr<Storage>> Subfolders() const { return {}; }
  virtual std::optional<std::time_t> WrittenAt(const std::string& /*name*/) const { return {}; }
  // Returns a number that a write to the file changes, even one that keeps its time. Other events
  // may change it too, such as a new owner.
  virtual std::optional<uint64_t> Revision(const std::string& /*name*/) const { return {}; }

  // Creates the folder and excludes other writers while this object lives. Returns false if another
  // writer has it.
  bool TryLock() { return TryLockAs(kLockFile); }
  // Locks as TryLock() does, but excludes only writers that name the same hidden file. It is for
  // writers that share a folder.
  virtual bool TryLockAs(std::string_view lock_file) = 0;
  virtual std::unique_ptr<Sink> Create(const std::string& name) = 0;
  // Adds to a file whose name starts with a dot, in one piece and in the order of the calls. A
  // power cut may lose the last additions, and on S3 so may a kill.
  virtual void Append(const std::string& name, std::string_view bytes) = 0;
  virtual void Remove(const std::string& name) = 0;

  // Makes every earlier Finish() and Remove() survive a power cut, and every Append() survive a
  // kill.
  virtual void Sync() = 0;
};

// Opens a path or an s3:// URL. It reads nothing yet, and throws kInvalidSpec. `stop` ends a wait
// for S3.
std::unique_ptr<Storage> OpenStorage(const std::string& location, const std::stop_token& stop = {});

// What an import reads: a dump's folder, or one file in `folder`.
struct Input {
  std::unique_ptr<Storage> folder;
  std::string file;  // It is empty for the whole folder.
  // The file's size. It is empty for a pipe, which can be read only once.
  std::optional<Bytes> size;

  bool IsPipe() const { return !file.empty() && !size; }
  std::string location() const;
};

// Opens a folder or a file for reading. "-" is standard input.
Input OpenInput(const std::string& location, const std::stop_token& stop = {});

void WriteWholeFile(Storage& storage, const std::string& name, std::string_view content);

// Returns all of `source`. Throws kDumpDamaged, naming `name`, if it is longer than `limit` bytes.
std::string ReadAll(Source& source, std::string_view name, Bytes limit);

}  // namespace headroom
