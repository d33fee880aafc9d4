#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "engine/base/units.h"
#include <optional>

namespace headroom {

// What an open file may hold in memory that is counted against the job, such as unwritten pages.
inline constexpr Bytes kOpenFileCost = 2 * kMiB;

// A file being written. It appears under its name, whole and durable, only through Finish();
// destroying it earlier discards it.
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

// One flat folder of files. Thread-safe. Every failure is kStorageFailed and names the file.
class Storage {
 public:
  virtual ~Storage() = default;

  virtual std::string location() const = 0;

  // Names and sizes. Empty if the folder does not exist.
  virtual std::map<std::string, Bytes, std::less<>> List() const = 0;
  virtual std::unique_ptr<Source> Open(const std::string& name) const = 0;

  // Creates the folder and excludes other writers while this object lives. False if another writer
  // has it.
  virtual bool TryLock() = 0;
  virtual std::unique_ptr<Sink> Create(const std::string& name) = 0;
  // Adds to a file, in one piece and in the order of the calls. That outlives a kill, but a power
  // cut may take the last additions.
  virtual void Append(const std::string& name, std::string_view bytes) = 0;
  virtual void Remove(const std::string& name) = 0;

  // Makes every earlier Finish() and Remove() outlive a power cut.
  virtual void Sync() = 0;
};

// The files that a Storage keeps for itself: its lock, and files that were never finished.
inline constexpr std::string_view kLockFile = ".headroom-lock";
inline constexpr std::string_view kPartialPrefix = ".partial-";

// Throws kInvalidSpec for a URL.
std::unique_ptr<Storage> OpenStorage(const std::string& location);

// What an import reads: a dump's folder, or one file in `folder`.
struct Input {
  std::unique_ptr<Storage> folder;
  std::string file;           // Empty for the whole folder.
  std::optional<Bytes> size;  // Of the file. Empty for a pipe, which can be read only once.

  bool IsPipe() const { return !file.empty() && !size; }
  std::string location() const;
};

// "-" is standard input.
Input OpenInput(const std::string& location);

void WriteWholeFile(Storage& storage, const std::string& name, std::string_view content);

// Throws kDumpDamaged, naming `name`, past `limit` bytes.
std::string ReadAll(Source& source, std::string_view name, Bytes limit);

}  // namespace headroom
