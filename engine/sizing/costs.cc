#include "engine/sizing/costs.h"

#include <algorithm>

namespace headroom {

Bytes CatalogCost(int64_t tables, int64_t columns) { return tables * kKiB + columns * 96; }

Bytes WorkerCost(JobKind kind, Bytes buffer_bytes) {
  switch (kind) {
    case JobKind::kDump:
    case JobKind::kBinlogArchive:
      return 6 * kMiB + 2 * buffer_bytes;
    case JobKind::kImport:
    case JobKind::kRestoreTest:
      return 4 * kMiB + BatchBytes(kind, buffer_bytes) + 6 * buffer_bytes;
    case JobKind::kAnalyze:
      break;
  }
  return 1 * kMiB + 2 * buffer_bytes;
}

Bytes S3WorkerCost(JobKind kind) {
  return kS3ConnectionCost + (WritesFiles(kind) ? kS3PartBytes - kOpenFileCost : kS3RangeBytes);
}

// A short statement's parse tree stays in the processor's cache. The server takes about a
// microsecond for a value, and the round trip is to be a twentieth of that time at most.
int64_t FastestInsertValues(std::chrono::microseconds round_trip) {
  constexpr int64_t kLeast = 3'000;
  return std::max<int64_t>(kLeast, 20 * round_trip.count());
}

Bytes BatchBytes(JobKind kind, Bytes buffer_bytes) {
  return (kind == JobKind::kDump ? 64 : 8) * buffer_bytes;
}

Bytes ServerCosts::Session(JobKind kind, Bytes buffer_bytes) const {
  switch (kind) {
    case JobKind::kDump:
    case JobKind::kBinlogArchive:
      return 8 * kMiB + dump_buffers * buffer_bytes;
    case JobKind::kImport:
    case JobKind::kRestoreTest:
      return 12 * kMiB + import_buffers * buffer_bytes;
    case JobKind::kAnalyze:
      break;
  }
  return 16 * kMiB;
}

Bytes ServerCosts::OpenTables(int64_t tables) const {
  return std::min(tables, kTableCacheEntries) * open_table;
}

Bytes ServerCosts::WideRow(WidePath path, Bytes row_bytes) const {
  const Bytes unit = wide_row_factor * row_bytes;
  const Bytes logged = logs_rows ? 2 * unit : 0;
  switch (path) {
    case WidePath::kMeasure:
    case WidePath::kSlices:
      return unit + unit / 2;
    case WidePath::kLoadData:
      return 3 * unit + logged;
    case WidePath::kConvertedSlices:
      return 4 * unit;
    case WidePath::kLongData:
      break;
  }
  return 5 * unit + logged;
}

// glibc gives each thread an arena. It returns a block of 32 MiB or more at once, and smaller ones
// only when twice that is free.
Bytes ServerCosts::Retained(WidePath path, Bytes row_bytes) const {
  if (!retains_memory) return 0;
  const bool one_block = path == WidePath::kMeasure || path == WidePath::kSlices;
  return one_block ? std::min(row_bytes, 32 * kMiB) : std::min(WideRow(path, row_bytes), 64 * kMiB);
}

Bytes ServerRoom(Bytes limit, Bytes use) { return std::max<Bytes>(0, limit - use) / 4 * 3; }

Bytes ServerLimitFor(Bytes room, Bytes use) { return RoundUpToMiB(use + (room + 2) / 3 * 4); }

Bytes RoundUpToMiB(Bytes bytes) { return (bytes + kMiB - 1) / kMiB * kMiB; }

}  // namespace headroom
