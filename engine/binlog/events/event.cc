#include "engine/binlog/events/event.h"

#include <zlib.h>

#include <algorithm>
#include <utility>

#include "engine/binlog/events/bytes.h"
#include "engine/sizing/costs.h"
#include "engine/sizing/quantity.h"

namespace headroom::binlog {
namespace {

constexpr size_t kTypeAt = 4;
constexpr size_t kSizeAt = 9;

// A restore may hold an event five times: compressed, read, rewritten, and in base64 with a copy.
constexpr Bytes kCopiesOfEvent = 5;
constexpr Bytes kMemoryBesideEvent = 48 * kMiB;

uint64_t Crc32(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// Returns false if the source has ended before the first byte.
bool Fill(Source& source, std::span<char> out) {
  for (size_t done = 0; done < out.size();) {
    const size_t size = source.Read(out.subspan(done));
    if (size == 0 && done == 0) return false;
    if (size == 0) ThrowMalformed("it is cut short");
    done += size;
  }
  return true;
}

}  // namespace

Event ParseEvent(std::string_view bytes, bool checksummed) {
  ByteReader reader(bytes);
  Event event;
  event.seconds = static_cast<uint32_t>(reader.Fixed(4));
  event.type = static_cast<Type>(reader.Fixed(1));
  event.server_id = static_cast<uint32_t>(reader.Fixed(4));
  if (reader.Fixed(4) != bytes.size()) ThrowMalformed("its size is wrong");
  event.end = static_cast<uint32_t>(reader.Fixed(4));
  event.flags = static_cast<uint16_t>(reader.Fixed(2));
  event.body = reader.Take(reader.rest().size() - (checksummed ? kChecksumBytes : 0));
  if (checksummed && reader.Fixed(4) != Crc32(bytes.substr(0, bytes.size() - kChecksumBytes)))
    ThrowMalformed("it does not match its checksum");
  return event;
}

// It ends in the algorithm, and in room for a checksum even if that is none.
bool AnnouncesChecksums(std::string_view format_bytes) {
  if (format_bytes.size() <= kHeaderBytes + kChecksumBytes ||
      static_cast<Type>(format_bytes[kTypeAt]) != Type::kFormat)
    ThrowMalformed("a format description is missing");
  return format_bytes[format_bytes.size() - kChecksumBytes - 1] == 1;
}

void AppendEvent(const Event& event, std::string_view prefix, bool checksummed, std::string& out) {
  const size_t start = out.size();
  PutFixed(out, event.seconds, 4);
  PutFixed(out, static_cast<uint8_t>(event.type), 1);
  PutFixed(out, event.server_id, 4);
  PutFixed(out, kHeaderBytes + event.body.size() + (checksummed ? kChecksumBytes : 0), 4);
  PutFixed(out, event.end, 4);
  PutFixed(out, event.flags, 2);
  out.append(prefix).append(event.body.substr(prefix.size()));
  if (checksummed) PutFixed(out, Crc32(std::string_view{out}.substr(start)), kChecksumBytes);
}

bool ReadEvent(Source& source, Bytes largest, std::string& room) {
  room.resize(kHeaderBytes);
  if (!Fill(source, room)) return false;
  const uint64_t size = ByteReader(std::string_view{room}.substr(kSizeAt)).Fixed(4);
  if (size < kHeaderBytes) ThrowMalformed("its size is wrong");
  RequireEventFits(size, largest);
  room.resize(size);
  if (!Fill(source, std::span(room).subspan(kHeaderBytes))) ThrowMalformed("it is cut short");
  return true;
}

void RequireEventFits(uint64_t size, Bytes largest) {
  if (std::cmp_less_equal(size, largest)) return;
  const auto bytes = static_cast<Bytes>(size);
  throw Error(Reason::kRowTooLarge,
              "the binary log has an event of {}, which is a wide row or a compressed transaction; "
              "raise the job's memory limit to at least {}",
              FormatSize(bytes),
              FormatQuantity(RoundUpToMiB(kMemoryBesideEvent + kCopiesOfEvent * bytes)));
}

Bytes LargestEvent(Bytes job_memory) {
  return std::max(kMiB, (job_memory - kMemoryBesideEvent) / kCopiesOfEvent);
}

}  // namespace headroom::binlog
