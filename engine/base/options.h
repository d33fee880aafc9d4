#pragma once

// These say what a user can ask of a job, whether by flags or by fields. Each member of
// DumpOptions, ImportOptions, CsvOptions and AnalyzeOptions has a row in option_table.h.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/enum_names.h"
#include "engine/base/units.h"

namespace headroom {

enum class JobKind { kDump, kImport, kAnalyze };
constexpr auto EnumNames(JobKind /*tag*/) { return Spellings("Dump", "Import", "Analyze"); }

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

enum class IfExists { kFail, kReplace, kTruncate, kAppend };
constexpr auto EnumNames(IfExists /*tag*/) {
  return Spellings("Fail", "Replace", "Truncate", "Append");
}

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

// Where imports keep their checkpoints by default. No filter selects it.
inline constexpr std::string_view kCheckpointSchema = "_headroom";

// Who asks for a run. At a terminal only `run_id` can be set.
struct RunIdentity {
  std::string namespace_name;
  std::string name;
  std::string run_id;

  bool operator==(const RunIdentity&) const = default;
};

// Of the tables that a filter rule matches, only the rows that meet an SQL condition.
struct RowRule {
  std::string tables;
  std::string condition;
};

struct DumpOptions {
  Format format = Format::kSql;
  Compression compression = Compression::kZstd;
  Consistency consistency = Consistency::kAuto;
  std::string snapshot;  // On TiDB, a timestamp or a time in UTC to read at. Empty is now.
  Content content = Content::kAll;
  bool users = false;
  std::vector<RowRule> where;
  std::chrono::seconds max_block_time{10};
};

// Both sides are `database`, or both are `database.table`. Backticks quote a name with a dot.
struct RenameRule {
  std::string from;
  std::string to;
};

enum class DateOrder { kYmd, kDmy, kMdy };
constexpr auto EnumNames(DateOrder /*tag*/) { return Spellings("YMD", "DMY", "MDY"); }

enum class DecimalMark { kPoint, kComma };
constexpr auto EnumNames(DecimalMark /*tag*/) { return Spellings("Point", "Comma"); }

enum class EmptyCells { kAsNull, kAsText };
constexpr auto EnumNames(EmptyCells /*tag*/) { return Spellings("AsNull", "AsText"); }

inline constexpr int kLastHeaderLine = 1000;

// How to read one CSV or TSV file. What is not said is worked out from the file, or refused.
struct CsvOptions {
  std::string table;  // `database.table`. Empty if the input is no such file.
  std::string separator;
  std::string encoding;
  bool backslash_escapes = false;
  bool no_quotes = false;
  bool trim_spaces = false;
  std::optional<int> header_line;
  std::vector<std::string> columns;  // Of a file that has no header.
  std::optional<DateOrder> date_order;
  std::optional<DecimalMark> decimal_mark;
  std::optional<std::string> null_text;
  std::optional<EmptyCells> empty_cells;

  bool operator==(const CsvOptions&) const = default;
};

struct ImportOptions {
  std::vector<RenameRule> rename;
  IfExists if_exists = IfExists::kFail;
  AnalyzePolicy analyze = AnalyzePolicy::kRequired;
  Definers definers = Definers::kKeep;
  bool enable_events = false;     // Otherwise they are created disabled.
  bool skip_unsupported = false;  // Go on without what the server cannot hold.
  Content content = Content::kAll;
  bool users = false;
  Verification verify = Verification::kCounts;
  std::string checkpoint_schema{kCheckpointSchema};
  bool dry_run = false;
  std::string default_database;  // Of an SQL file, until its first USE.
  CsvOptions csv;
};

// The same hours of every day. One whose end is before its start spans midnight.
struct Window {
  std::chrono::minutes start{0};  // Since midnight, by the clock on the wall.
  std::chrono::minutes end{0};
  std::string time_zone = "UTC";
};

struct AnalyzeOptions {
  bool stale_only = false;
  bool histograms = false;
  std::optional<std::chrono::seconds> max_duration;
  std::optional<Window> window;
};

// It is reached with the account and the TLS settings of the job's own server.
struct Replica {
  std::string host;
  std::optional<int> port;  // By default that server's.
};

struct ThrottleOptions {
  std::optional<Bytes> bytes_per_second;  // Before compression.
  std::optional<std::chrono::seconds> max_replica_lag;
  std::vector<Replica> replicas;
};

// How fast a job may go, and how long it may take.
struct PaceOptions {
  std::optional<std::chrono::seconds> deadline;  // For all attempts together.
  std::optional<std::chrono::seconds> stall_timeout;
  ThrottleOptions throttle;
};

// A complete dump is removed if it breaks either limit, unless it is the newest.
struct PruneOptions {
  std::optional<int> keep_last;
  std::optional<std::chrono::seconds> max_age;
  std::vector<std::string> keep;  // Folders, by their own names, that stay whatever the limits.
  bool dry_run = false;
};

}  // namespace headroom
