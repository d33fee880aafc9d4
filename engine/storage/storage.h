#pragma once

#include <ctime>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/units.h"
#include "engine/sizing/costs.h"

namespace headroom {

// The files that a Storage keeps for itself: its lock, and files that were never finished.
inline constexpr std::string_view kLockFile = ".headroom-lock";
inline constexpr std::string_view kPartialPrefix = ".partial-";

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

// One flat folder of files. Thread-safe. A failure names the file, and is kStorageFailed unless
// another attempt may get past it.
class Storage {
 public:
  virtual ~Storage() = default;

  // Never holds a secret.
  virtual std::string location() const = 0;

  // The memory that one open file takes, which its user charges to the budget.
  virtual Bytes read_cost() const { return 0; }
  virtual Bytes write_cost() const { return kOpenFileCost; }

  // Names and sizes. Empty if the folder does not exist.
  virtual std::map<std::string, Bytes, std::less<>> List() const = 0;
  virtual std::unique_ptr<Source> Open(const std::string& name) const = 0;

  virtual std::vector<std::unique_ptr<Storage>> Subfolders() const { return {}; }
  virtual std::optional<std::time_t> WrittenAt(const std::string& /*name*/) const { return {}; }

  // Creates the folder and excludes other writers while this object lives. False if another writer
  // has it.
  bool TryLock() { return TryLockAs(kLockFile); }
  // The same among those who name this hidden file, for writers that share a folder.
  virtual bool TryLockAs(std::string_view lock_file) = 0;
  virtual std::unique_ptr<Sink> Create(const std::string& name) = 0;
  // Adds to a file whose name starts with a dot, in one piece and in the order of the calls. A
  // power cut may take the last additions, and on S3 so may a kill.
  virtual void Append(const std::string& name, std::string_view bytes) = 0;
  virtual void Remove(const std::string& name) = 0;

  // Makes every earlier Finish() and Remove() outlive a power cut, and every Append() a kill.
  virtual void Sync() = 0;
};

// A path or an s3:// URL. It reads nothing yet, and throws kInvalidSpec. `stop` ends a wait for S3.
std::unique_ptr<Storage> OpenStorage(const std::string& location, const std::stop_token& stop = {});

// What an import reads: a dump's folder, or one file in `folder`.
struct Input {
  std::unique_ptr<Storage> folder;
  std::string file;           // Empty for the whole folder.
  std::optional<Bytes> size;  // Of the file. Empty for a pipe, which can be read only once.

  bool IsPipe() const { return !file.empty() && !size; }
  std::string location() const;
};

// "-" is standard input.
Input OpenInput(const std::string& location, const std::stop_token& stop = {});

void WriteWholeFile(Storage& storage, const std::string& name, std::string_view content);

// Throws kDumpDamaged, naming `name`, past `limit` bytes.
std::string ReadAll(Source& source, std::string_view name, Bytes limit);

}  // namespace headroom
