#pragma once

// These say what a user can ask of a job, whether by flags or by fields. Each member of
// a job's options has a row in option_table.h.

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/enum_names.h"
#include "engine/base/units.h"

namespace headroom {

enum class JobKind { kDump, kImport, kAnalyze, kRestoreTest, kBinlogArchive };
constexpr auto EnumNames(JobKind /*tag*/) {
  return Spellings("Dump", "Import", "Analyze", "RestoreTest", "BinlogArchive");
}

// Returns whether jobs of the kind read a dump and load it.
constexpr bool LoadsDump(JobKind kind) {
  return kind == JobKind::kImport || kind == JobKind::kRestoreTest;
}

// Returns whether jobs of the kind read the server and store what they read.
constexpr bool WritesFiles(JobKind kind) {
  return kind == JobKind::kDump || kind == JobKind::kBinlogArchive;
}

enum class TlsMode { kDisabled, kPreferred, kRequired, kVerifyCa, kVerifyIdentity };
constexpr auto EnumNames(TlsMode /*tag*/) {
  return Spellings("Disabled", "Preferred", "Required", "VerifyCA", "VerifyIdentity");
}

inline bool VerifiesServer(TlsMode mode) {
  return mode == TlsMode::kVerifyCa || mode == TlsMode::kVerifyIdentity;
}
inline bool RequiresTls(TlsMode mode) { return mode == TlsMode::kRequired || VerifiesServer(mode); }

enum class Format { kSql, kCsv };
constexpr auto EnumNames(Format /*tag*/) { return Spellings("sql", "csv"); }

enum class Compression { kZstd, kGzip, kNone };
constexpr auto EnumNames(Compression /*tag*/) { return Spellings("zstd", "gzip", "none"); }

enum class Consistency { kAuto, kFlush, kLock, kSnapshot, kNone };
constexpr auto EnumNames(Consistency /*tag*/) {
  return Spellings("auto", "flush", "lock", "snapshot", "none");
}

enum class IfExists { kFail, kReplace, kTruncate, kAppend, kSwap };
constexpr auto EnumNames(IfExists /*tag*/) {
  return Spellings("Fail", "Replace", "Truncate", "Append", "Swap");
}

enum class IfDuplicate { kFail, kSkip, kUpdate };
constexpr auto EnumNames(IfDuplicate /*tag*/) { return Spellings("Fail", "Skip", "Update"); }

enum class OutsideReferences { kRefuse, kKeep, kSkip };
constexpr auto EnumNames(OutsideReferences /*tag*/) { return Spellings("Refuse", "Keep", "Skip"); }

enum class AnalyzePolicy { kRequired, kBestEffort, kSkip };
constexpr auto EnumNames(AnalyzePolicy /*tag*/) {
  return Spellings("Required", "BestEffort", "Skip");
}

enum class Definers { kKeep, kStrip };
constexpr auto EnumNames(Definers /*tag*/) { return Spellings("Keep", "Strip"); }

enum class Content { kAll, kSchema, kData };
constexpr auto EnumNames(Content /*tag*/) { return Spellings("All", "Schema", "Data"); }

enum class Verification { kNone, kCounts, kRows };
constexpr auto EnumNames(Verification /*tag*/) { return Spellings("None", "Counts", "Rows"); }

// The steps of an attempt that is spread over pods: one prepares, the shards run side by side, and
// one finishes.
enum class SpreadStep { kPrepare, kShard, kFinish };
constexpr auto EnumNames(SpreadStep /*tag*/) { return Spellings("Prepare", "Shard", "Finish"); }

struct Shard {
  int index = 0;
  int count = 1;

  bool operator==(const Shard&) const = default;
};

// The database in which imports keep their checkpoints by default. No filter selects it.
inline constexpr std::string_view kCheckpointSchema = "_headroom";

// The databases that a restore test makes begin with this. No filter selects one.
inline constexpr std::string_view kScratchPrefix = "_headroom_test_";

// Identifies who asks for a run. At a terminal only `run_id` can be set.
struct RunIdentity {
  std::string namespace_name;
  std::string name;
  std::string run_id;

  bool operator==(const RunIdentity&) const = default;
};

// Limits the tables that a filter rule matches to the rows that meet an SQL condition.
struct RowRule {
  std::string tables;
  std::string condition;
};

// What a dump may lack on purpose. docs/reference/contents.md says what each value stands for.
enum class Omit {
  kViews,
  kTriggers,
  kRoutines,
  kEvents,
  kPackages,
  kInvalidObjects,
  kHiddenTables,
  kProxyTables,
  kHistory,
  kConsistency,
  kTiFlashReplicas,
  kUnreadableMembers,
  kGeneratedValues,
};
constexpr auto EnumNames(Omit /*tag*/) {
  return Spellings("Views", "Triggers", "Routines", "Events", "Packages", "InvalidObjects",
                   "HiddenTables", "ProxyTables", "History", "Consistency", "TiFlashReplicas",
                   "UnreadableMembers", "GeneratedValues");
}

struct EncryptOptions {
  std::vector<std::string> recipients;  // They are age public keys. With none, files are plain.
};

// What a masked dump holds in place of a column's values. docs/reference/masking.md describes each.
enum class MaskKind { kKeep, kNull, kConstant, kHash, kEmail, kName, kDigits, kDateShift, kRefuse };
constexpr auto EnumNames(MaskKind /*tag*/) {
  return Spellings("Keep", "Null", "Constant", "Hash", "Email", "Name", "Digits", "DateShift",
                   "Refuse");
}

struct MaskRule {
  std::string tables;                // It is one filter rule.
  std::vector<std::string> columns;  // They may hold the wildcards * and ?.
  MaskKind kind = MaskKind::kRefuse;
  std::optional<std::string> value;  // Only kConstant has one.
  bool meets_checks = false;         // The user vouches for the CHECKs and partitions.
};

struct MaskOptions {
  std::vector<MaskRule> rules;  // With none, the dump is not masked.
};

// Both sides are `database`, or both are `database.table`, or both are collations, or both are
// keys. Backticks quote a name with a dot.
struct RenameRule {
  std::string from;
  std::string to;
};

struct DumpOptions {
  Format format = Format::kSql;
  Compression compression = Compression::kZstd;
  Consistency consistency = Consistency::kAuto;
  std::string snapshot;  // On TiDB, the timestamp or UTC time to read at. Empty means now.
  Content content = Content::kAll;
  bool users = false;
  std::vector<RowRule> where;
  std::chrono::seconds max_block_time{10};
  std::vector<Omit> omit;
  EncryptOptions encrypt;
  MaskOptions mask;
  bool drop_orphans = false;
  std::vector<RenameRule> references;  // Each leads from a child's columns to its parent's.

  bool IsMasked() const { return !mask.rules.empty(); }
  bool Omits(Omit what) const { return std::find(omit.begin(), omit.end(), what) != omit.end(); }
};

enum class DateOrder { kYmd, kDmy, kMdy };
constexpr auto EnumNames(DateOrder /*tag*/) { return Spellings("YMD", "DMY", "MDY"); }

enum class DecimalMark { kPoint, kComma };
constexpr auto EnumNames(DecimalMark /*tag*/) { return Spellings("Point", "Comma"); }

enum class EmptyCells { kAsNull, kAsText };
constexpr auto EnumNames(EmptyCells /*tag*/) { return Spellings("AsNull", "AsText"); }

inline constexpr int kLastHeaderLine = 1000;
inline constexpr int kMostRejects = 100'000;

// Says how to read one CSV or TSV file. An unset option is inferred from the file, and the file is
// refused if that is not possible.
struct CsvOptions {
  // The target, as `database.table`. It is empty if the input is not CSV or TSV.
  std::string table;
  std::string separator;
  std::string encoding;
  bool backslash_escapes = false;
  bool no_quotes = false;
  bool trim_spaces = false;
  std::optional<int> header_line;
  std::vector<std::string> columns;  // The column names for a file that has no header.
  std::optional<DateOrder> date_order;
  std::optional<DecimalMark> decimal_mark;
  std::optional<std::string> null_text;
  std::optional<EmptyCells> empty_cells;
  std::optional<int> max_rejects;

  bool operator==(const CsvOptions&) const = default;
};

inline constexpr std::string_view kLatestPoint = "latest";

// Says which moment an import restores. At most one member is set.
struct PointInTime {
  std::string until;   // It is a time in RFC 3339 form, or kLatestPoint.
  std::string before;  // It is a transaction's ID.

  bool IsSet() const { return !until.empty() || !before.empty(); }
};

struct ImportOptions {
  std::vector<RenameRule> rename;
  IfExists if_exists = IfExists::kFail;
  AnalyzePolicy analyze = AnalyzePolicy::kRequired;
  Definers definers = Definers::kKeep;
  bool enable_events = false;     // If false, events are created disabled.
  bool skip_unsupported = false;  // Whether to go on without what the server cannot hold.
  Content content = Content::kAll;
  bool users = false;
  Verification verify = Verification::kCounts;
  std::string checkpoint_schema{kCheckpointSchema};
  bool dry_run = false;
  std::string default_database;  // The database that an SQL file uses until its first USE.
  CsvOptions csv;
  bool keep_old = false;
  bool drop_extras = false;
  IfDuplicate if_duplicate = IfDuplicate::kFail;
  bool run_triggers = false;
  OutsideReferences outside_references = OutsideReferences::kRefuse;
  bool seed_replica = false;
  std::vector<RenameRule> collations;
  std::string source_time_zone;
  PointInTime point_in_time;
  bool masked = false;  // Only a masked dump will do.
};

struct ArchiveOptions {
  bool follow = false;
  std::chrono::seconds flush_interval{30};
  bool prune = false;
  EncryptOptions encrypt;
};

struct RestoreTestOptions {
  std::vector<std::string> checks;  // They are queries, each of which must return one true value.
  bool skip_unsupported = false;
  std::vector<RenameRule> collations;
};

// A range of hours that repeats every day. It spans midnight if its end is before its start.
struct Window {
  std::chrono::minutes start{0};  // The wall-clock time since midnight.
  std::chrono::minutes end{0};
  std::string time_zone = "UTC";
};

struct AnalyzeOptions {
  bool stale_only = false;
  bool histograms = false;
  std::optional<std::chrono::seconds> max_duration;
  std::optional<Window> window;
};

// A replica, which is reached with the account and the TLS settings of the job's own server.
struct Replica {
  std::string host;
  std::optional<int> port;  // The default is the port of the job's own server.
};

struct ThrottleOptions {
  std::optional<Bytes> bytes_per_second;  // Bytes are counted before compression.
  std::optional<std::chrono::seconds> max_replica_lag;
  std::vector<Replica> replicas;
};

// Says how fast a job may go, and how long it may take.
struct PaceOptions {
  std::optional<std::chrono::seconds> deadline;  // The time limit for all attempts together.
  std::optional<std::chrono::seconds> stall_timeout;
  ThrottleOptions throttle;
};

// docs/reference/retention.md says what the limits mean.
struct PruneOptions {
  std::optional<int> keep_last;
  std::optional<std::chrono::seconds> max_age;
  std::vector<std::string> keep;  // The names of folders that stay whatever the limits.
  bool dry_run = false;
  // The names of folders whose runs have failed for good, so that nothing will resume them.
  std::vector<std::string> abandoned;
};

}  // namespace headroom
