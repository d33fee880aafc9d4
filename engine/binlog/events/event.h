#pragma once

// The events of MySQL's and MariaDB's binary logs, as far as they are common to all types.
// Malformed input throws kDumpDamaged.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "engine/base/units.h"
#include "engine/storage/storage.h"

namespace headroom::binlog {

inline constexpr std::string_view kMagic =
    "\xFE"
    "bin";  // A log's file begins with this.
inline constexpr size_t kHeaderBytes = 19;
inline constexpr size_t kChecksumBytes = 4;

// The types from 160 on are MariaDB's.
enum class Type : uint8_t {
  kQuery = 2,
  kStop = 3,
  kRotate = 4,
  kIntvar = 5,
  kAppendBlock = 9,
  kDeleteFile = 11,
  kRand = 13,
  kUserVar = 14,
  kFormat = 15,
  kXid = 16,
  kBeginLoad = 17,
  kExecuteLoad = 18,
  kTableMap = 19,
  kWriteRowsV1 = 23,
  kUpdateRowsV1 = 24,
  kDeleteRowsV1 = 25,
  kIncident = 26,
  kHeartbeat = 27,
  kRowsQuery = 29,
  kWriteRows = 30,
  kUpdateRows = 31,
  kDeleteRows = 32,
  kGtid = 33,
  kAnonymousGtid = 34,
  kPreviousGtids = 35,
  kTransactionContext = 36,
  kViewChange = 37,
  kXaPrepare = 38,
  kPartialUpdateRows = 39,
  kPayload = 40,
  kHeartbeatV2 = 41,
  kTaggedGtid = 42,
  kAnnotateRows = 160,
  kCheckpoint = 161,
  kMariadbGtid = 162,
  kGtidList = 163,
  kStartEncryption = 164,
  kCompressedQuery = 165,
  kCompressedWriteRowsV1 = 166,
  kCompressedUpdateRowsV1 = 167,
  kCompressedDeleteRowsV1 = 168,
};

// It points into the bytes that it was parsed from.
struct Event {
  uint32_t seconds = 0;
  Type type{};
  uint32_t server_id = 0;
  uint32_t end = 0;  // The low bits of the offset at which it ends in its file, or 0.
  uint16_t flags = 0;
  std::string_view body;  // It is without the header and the checksum.

  bool IsArtificial() const { return (flags & 0x20U) != 0; }  // It is in no file.
  bool IsIgnorable() const { return (flags & 0x80U) != 0; }
};

// Parses one whole event. If it is `checksummed`, it ends in a CRC-32, which must match.
Event ParseEvent(std::string_view bytes, bool checksummed);

// Returns whether the events that follow this format description are checksummed.
bool AnnouncesChecksums(std::string_view format_bytes);

// Appends the event to `out`, with `prefix` in place of as many bytes at the start of its body.
void AppendEvent(const Event& event, std::string_view prefix, bool checksummed, std::string& out);

// Reads the next event's bytes into `room`. Returns false at the end. Throws kRowTooLarge for an
// event that is larger than `largest`.
bool ReadEvent(Source& source, Bytes largest, std::string& room);

// Throws kRowTooLarge, naming the memory that would do, if `size` is more than `largest`.
void RequireEventFits(uint64_t size, Bytes largest);

// Returns the largest event that a job with that much memory can archive and restore.
Bytes LargestEvent(Bytes job_memory);

}  // namespace headroom::binlog
