#pragma once

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "engine/base/enum_names.h"

namespace headroom {

// The reason why a job failed. The names appear in logs and in a resource's status, and never
// change.
enum class Reason {
  kInternalError,
  kInvalidSpec,
  kAccessDenied,
  kHostUnreachable,
  kTlsFailed,
  kServerLost,
  kUnsupportedServer,
  kSqlFailed,
  kLockTimeout,
  kQuotaExceeded,
  kMemoryLimitTooSmall,
  kRowTooLarge,
  kNoTablesMatched,
  kSourceChanged,
  kStorageFailed,
  kFolderInUse,
  kDumpNotFound,
  kDumpIncomplete,
  kDumpDamaged,
  kUnsupportedDump,
  kTableExists,
  kRowRejected,
  kAnalyzeFailed,
  kInterrupted,
  kTransientError,
  kSnapshotGone,
  kUnsupportedSchema,
  kBlockedOthers,
  kRowsDiffer,
  kTableMissing,
  kStorageUnreachable,
  kDeadlineExceeded,
  kNoProgress,
  kPartial,
  kWrongKey,
  kDefinitionsDiffer,
  kCheckFailed,
  kPointOutOfReach,
};
constexpr auto EnumNames(Reason /*tag*/) {
  return Spellings("InternalError", "InvalidSpec", "AccessDenied", "HostUnreachable", "TLSFailed",
                   "ServerLost", "UnsupportedServer", "SQLFailed", "LockTimeout", "QuotaExceeded",
                   "MemoryLimitTooSmall", "RowTooLarge", "NoTablesMatched", "SourceChanged",
                   "StorageFailed", "FolderInUse", "DumpNotFound", "DumpIncomplete", "DumpDamaged",
                   "UnsupportedDump", "TableExists", "RowRejected", "AnalyzeFailed", "Interrupted",
                   "TransientError", "SnapshotGone", "UnsupportedSchema", "BlockedOthers",
                   "RowsDiffer", "TableMissing", "StorageUnreachable", "DeadlineExceeded",
                   "NoProgress", "Partial", "WrongKey", "DefinitionsDiffer", "CheckFailed",
                   "PointOutOfReach");
}

// The table and file that a job was working on when it failed. A field that does not apply is
// empty.
struct ErrorLocation {
  std::string table;
  std::string file;
};

// The exception that reports a failure of Headroom's. Its message is for the user: it names the
// cause and, where there is one, the fix. It never holds a secret.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  Error(Reason reason, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), reason_(reason) {}

  Reason reason() const { return reason_; }

  ErrorLocation location() const { return location_ ? *location_ : ErrorLocation(); }
  // Fills in the parts of the location that are still empty, so the innermost caller's values win.
  void Locate(const ErrorLocation& place) {
    const ErrorLocation known = location();
    location_ = std::make_shared<const ErrorLocation>(
        ErrorLocation{known.table.empty() ? place.table : known.table,
                      known.file.empty() ? place.file : known.file});
  }

 private:
  Reason reason_;
  // It is shared, so that copying an Error cannot throw.
  std::shared_ptr<const ErrorLocation> location_;
};

// The server or the account has no connection left. A job that has others can go on with those.
class TooManyConnections : public Error {
 public:
  using Error::Error;
};

}  // namespace headroom
