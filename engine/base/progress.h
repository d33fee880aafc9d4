#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "engine/base/enum_names.h"
#include "engine/base/units.h"

namespace headroom {

// Says which moments the dumps and an archive of the binary log can restore together. Times are in
// RFC 3339 form, in UTC.
struct RecoveryWindow {
  std::string start;  // It is empty if no dump leads to the archive's end.
  std::string end;
  std::string problem;  // It says why there is no start.
  std::vector<std::string> dumps_without_position;

  bool operator==(const RecoveryWindow&) const = default;
};

// Says how far one attempt has come. An import's counts include the work of earlier attempts.
struct Progress {
  // The stage is Connecting, Preparing, Dumping, Creating, Loading, Indexing, Verifying, Analyzing,
  // Replaying, Swapping, Checking, Archiving, Finishing or Done.
  std::string stage;
  int percent = 0;
  int64_t tables_done = 0;
  int64_t tables_total = 0;
  int64_t rows = 0;
  Bytes bytes = 0;  // The number of bytes before compression.
  Bytes bytes_per_second = 0;
  std::optional<int64_t> eta_seconds;
  int active_threads = 0;  // The number of workers that the governor has not parked.
  // What the job waits for: ServerMemory, WideRowLane, Lock, Throttle, ReplicaLag, Window or Retry.
  // It is empty if the job does not wait.
  std::string waiting_for;
  std::string waiting_detail;  // The wait in words, such as "db-1:3306 is 45s behind".
  // How far InnoDB's history list has grown since a dump's snapshot began, where that can be read.
  std::optional<int64_t> history_list_growth;
  Bytes admitted_bytes = 0;  // What the running statements are charged of the server's room.
  std::optional<RecoveryWindow> window;  // Only an archive has one.

  bool operator==(const Progress&) const = default;
};

// Says what happened to one table, or in a dry run what would happen.
struct TableResult {
  std::string table;
  std::string result;  // docs/reference/resources.md lists the values.
  std::string detail;

  bool operator==(const TableResult&) const = default;
};

// The values of TableResult::result for an Analyze.
inline constexpr const char* kAnalyzed = "Analyzed";
inline constexpr const char* kFresh = "Fresh";
inline constexpr const char* kOutOfTime = "OutOfTime";
inline constexpr const char* kNotAnalyzed = "Failed";

// Returns a rank that is lower for a table that needs more attention.
inline int Urgency(const TableResult& table) {
  if (table.result == kNotAnalyzed) return 0;
  if (table.result == kOutOfTime) return 1;
  return table.result == kAnalyzed ? 2 : 3;
}

// Names something that a job was asked for and that its result lacks.
struct Omission {
  std::string kind;  // It is one of the constants below, or a kind of object such as "view".
  std::string name;
  std::string why;  // It is a phrase with no full stop. For kOmittedPart, it names the part.

  auto operator<=>(const Omission&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline constexpr const char* kOmittedTable = "table";
inline constexpr const char* kOmittedPart = "part";  // A table lacks a column, an index or a CHECK.
inline constexpr const char* kOmittedHistory = "history";  // A table lacks its earlier rows.
inline constexpr const char* kOmittedConsistency =
    "consistency";  // A table is outside the snapshot.
inline constexpr const char* kOmittedValues = "generated values";
inline constexpr const char* kOmittedMembers = "members";  // Those of an ENUM may not be exact.
inline constexpr const char* kOmittedAccount = "account";
inline constexpr const char* kOmittedGrant = "grant";  // An account lacks a grant.
// Some statements of an SQL file were not run.
inline constexpr const char* kOmittedStatements = "statements";

// The moment that a dump holds, from which replication can go on. Unknown fields are empty.
struct SnapshotPosition {
  std::string consistency;
  std::string binlog_file;
  std::string binlog_position;
  std::string gtid_set;
  std::string timestamp;

  bool operator==(const SnapshotPosition&) const = default;
};

enum class BackupState { kWhole, kPartial, kDamaged, kUnreadable, kMasked, kSubset };
constexpr auto EnumNames(BackupState /*tag*/) {
  return Spellings("Whole", "Partial", "Damaged", "Unreadable", "Masked", "Subset");
}

// Describes one finished dump of a series. Times are in RFC 3339 form, in UTC.
struct Backup {
  std::string name;  // The name of its folder.
  std::string time;  // When it started, which is the moment that it holds.
  Bytes stored_bytes = 0;
  BackupState state = BackupState::kWhole;
  bool encrypted = false;
  std::string proven_time;  // When it last passed a restore test. It is empty if it has not.

  bool operator==(const Backup&) const = default;
};

// Says what a restore test has proven.
struct Proof {
  std::string dump_time;        // It is as in Backup::time.
  int64_t restore_seconds = 0;  // The time to load the dump, without the comparison and the checks.

  bool operator==(const Proof&) const = default;
};

}  // namespace headroom
