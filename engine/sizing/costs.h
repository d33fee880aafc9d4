#pragma once

// This is the memory model: what each piece of work costs the job and the server.
// docs/reference/sizing.md gives the measurements behind the constants.

#include <chrono>
#include <cstdint>
#include <optional>

#include "engine/base/options.h"
#include "engine/base/units.h"
#include "engine/sizing/table_costs.h"

namespace headroom {

// TiDB's auto-analyze passes over a table with fewer rows.
inline constexpr int64_t kLeastAutoAnalyzed = 1'000;

inline constexpr Bytes kMinBuffer = 256 * kKiB;
inline constexpr Bytes kMaxBuffer = 1 * kMiB;

// The memory of the program itself: code, libraries, its control connections and the allocator's
// slack.
inline constexpr Bytes kJobBaseCost = 20 * kMiB;

// The memory of a local file's pages that are not yet written to disk.
inline constexpr Bytes kOpenFileCost = 2 * kMiB;

inline constexpr Bytes kS3PartBytes = 5 * kMiB;  // The smallest part that S3 accepts.
inline constexpr Bytes kS3RangeBytes = 2 * kMiB;
// The memory of one connection to S3, which is mostly OpenSSL's copy of the system's CA
// certificates.
inline constexpr Bytes kS3ConnectionCost = 1536 * kKiB;
// The fixed memory of using S3: the connection that renews the lock, the journal's tail, and a page
// of a listing or a range of a manifest.
inline constexpr Bytes kS3BaseCost = 4 * kMiB;

inline constexpr int64_t kTableCacheEntries = 4000;  // The size of a server's table cache.

Bytes CatalogCost(int64_t tables, int64_t columns);

// Returns the memory of one worker's buffers, compressor, connection and unwritten file pages.
Bytes WorkerCost(JobKind kind, Bytes buffer_bytes);

// Returns what S3 adds to WorkerCost(), in place of a local file.
Bytes S3WorkerCost(JobKind kind);

Bytes BatchBytes(JobKind kind, Bytes buffer_bytes);

// Returns the number of values at which INSERTs are fastest, if the server's memory allows as many.
int64_t FastestInsertValues(std::chrono::microseconds round_trip);

// How a row wider than the buffer passes through the server.
enum class WidePath { kMeasure, kSlices, kConvertedSlices, kLoadData, kLongData };

// The memory that work takes on one kind of server. The defaults are those of MySQL and MariaDB,
// which are the lowest.
struct ServerCosts {
  int dump_buffers = 4;  // How many of the plan's buffers a session takes, besides its fixed part.
  int import_buffers = 12;
  int wide_row_factor = 1;
  // The cost of a table whose shape is unknown or makes no difference.
  Bytes open_table = 55 * kKiB;
  std::optional<TableCaches> table_caches;  // It is set if a table's shape affects its cost.
  bool logs_rows = false;                   // A row that is written is copied for the binary log.
  Bytes buffer_pool = 0;
  bool retains_memory = true;  // Its allocator keeps a wide row's memory for the session.
  // If so, a job that changes tables leaves the server half the room.
  bool analyzes_by_itself = false;

  // Returns the cost of one session while it runs a statement over rows that fit the buffer.
  Bytes Session(JobKind kind, Bytes buffer_bytes) const;
  // Returns what opening or creating that many tables adds to the server's caches.
  Bytes OpenTables(int64_t tables) const;
  // Returns the cost of one row wider than the buffer, on top of Session().
  Bytes WideRow(WidePath path, Bytes row_bytes) const;
  // Returns how much of WideRow() the allocator may keep for the session after the statement.
  Bytes Retained(WidePath path, Bytes row_bytes) const;
};

// ServerRoom() returns the share of the server's free memory that a job may take. ServerLimitFor()
// is its inverse, in whole MiB.
Bytes ServerRoom(Bytes limit, Bytes use);
Bytes ServerLimitFor(Bytes room, Bytes use);

Bytes RoundUpToMiB(Bytes bytes);

}  // namespace headroom
