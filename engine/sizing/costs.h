#pragma once

// The memory model: what each piece of work costs the job and the server. docs/sizing.md gives the
// measurements behind the constants.

#include <cstdint>

#include "engine/base/options.h"
#include "engine/base/units.h"

namespace headroom {

inline constexpr Bytes kMinBuffer = 256 * kKiB;
inline constexpr Bytes kMaxBuffer = 1 * kMiB;

// The program itself: code, libraries, its control connections and the allocator's slack.
inline constexpr Bytes kJobBaseCost = 20 * kMiB;

Bytes CatalogCost(int64_t tables, int64_t columns);

// One worker's buffers, compressor, connection and unwritten file pages.
Bytes WorkerCost(JobKind kind, Bytes buffer_bytes);

Bytes BatchBytes(JobKind kind, Bytes buffer_bytes);

// One session on the server while it runs a statement over rows that fit the buffer.
Bytes SessionCost(JobKind kind, Bytes buffer_bytes);

// What opening or creating that many tables adds to the server's caches.
Bytes OpenTablesCost(int64_t tables);

// How a row wider than the buffer passes through the server.
enum class WidePath { kMeasure, kSlices, kConvertedSlices, kLoadData, kLongData };

// The server's cost for one such row, on top of SessionCost().
Bytes WideRowCost(WidePath path, Bytes row_bytes);

// How much of that the server's allocator may keep for the session once the statement has ended.
Bytes RetainedCost(WidePath path, Bytes row_bytes);

// The share of the server's free memory that a job may take, and its inverse in whole MiB.
Bytes ServerRoom(Bytes limit, Bytes use);
Bytes ServerLimitFor(Bytes room, Bytes use);

Bytes RoundUpToMiB(Bytes bytes);

}  // namespace headroom
