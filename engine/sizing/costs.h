#pragma once

// The memory model: what each piece of work costs the job and the server. docs/sizing.md gives the
// measurements behind the constants.

#include <cstdint>
#include <optional>

#include "engine/base/options.h"
#include "engine/base/units.h"
#include "engine/sizing/table_costs.h"

namespace headroom {

inline constexpr Bytes kMinBuffer = 256 * kKiB;
inline constexpr Bytes kMaxBuffer = 1 * kMiB;

// The program itself: code, libraries, its control connections and the allocator's slack.
inline constexpr Bytes kJobBaseCost = 20 * kMiB;

// A local file's pages that are not yet written.
inline constexpr Bytes kOpenFileCost = 2 * kMiB;

inline constexpr Bytes kS3PartBytes = 5 * kMiB;  // The least that S3 takes.
inline constexpr Bytes kS3RangeBytes = 2 * kMiB;
// Mostly OpenSSL's copy of the system's authorities.
inline constexpr Bytes kS3ConnectionCost = 1536 * kKiB;
// The connection that renews the lock, the journal's tail, and a page of a listing or a range of a
// manifest.
inline constexpr Bytes kS3BaseCost = 4 * kMiB;

inline constexpr int64_t kTableCacheEntries = 4000;  // Of a server.

Bytes CatalogCost(int64_t tables, int64_t columns);

// One worker's buffers, compressor, connection and unwritten file pages.
Bytes WorkerCost(JobKind kind, Bytes buffer_bytes);

// What S3 adds to that, in place of a local file.
Bytes S3WorkerCost(JobKind kind);

Bytes BatchBytes(JobKind kind, Bytes buffer_bytes);

// How a row wider than the buffer passes through the server.
enum class WidePath { kMeasure, kSlices, kConvertedSlices, kLoadData, kLongData };

// What work costs one kind of server. The defaults are MySQL's and MariaDB's, and the lowest.
struct ServerCosts {
  int dump_buffers = 4;  // How many of the plan's buffers a session takes, besides its fixed part.
  int import_buffers = 12;
  int wide_row_factor = 1;
  Bytes open_table = 55 * kKiB;             // Where its shape is unknown, or makes no difference.
  std::optional<TableCaches> table_caches;  // Set where a table's shape does.
  bool logs_rows = false;                   // A row that is written is copied for the binary log.
  Bytes buffer_pool = 0;
  bool retains_memory = true;       // Its allocator keeps a wide row's memory for the session.
  bool analyzes_by_itself = false;  // So a job that changes tables leaves it half the room.

  // One session while it runs a statement over rows that fit the buffer.
  Bytes Session(JobKind kind, Bytes buffer_bytes) const;
  // What opening or creating that many tables adds to the server's caches.
  Bytes OpenTables(int64_t tables) const;
  // For one row wider than the buffer, on top of Session().
  Bytes WideRow(WidePath path, Bytes row_bytes) const;
  // How much of that the allocator may keep for the session once the statement has ended.
  Bytes Retained(WidePath path, Bytes row_bytes) const;
};

// The share of the server's free memory that a job may take, and its inverse in whole MiB.
Bytes ServerRoom(Bytes limit, Bytes use);
Bytes ServerLimitFor(Bytes room, Bytes use);

Bytes RoundUpToMiB(Bytes bytes);

}  // namespace headroom
