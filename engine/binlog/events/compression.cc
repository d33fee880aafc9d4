#include "engine/binlog/events/compression.h"

#include <zlib.h>
#include <zstd.h>

#include "engine/binlog/events/bytes.h"
#include "engine/binlog/events/query.h"
#include "engine/binlog/events/rows.h"

namespace headroom::binlog {
namespace {

class ZstdSource final : public Source {
 public:
  ZstdSource(ZSTD_DCtx* context, std::string_view frames)
      : context_(context), in_{frames.data(), frames.size(), 0} {
    ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
  }

  size_t Read(std::span<char> room) override {
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    do {
      const size_t result = ZSTD_decompressStream(context_, &out, &in_);
      if (ZSTD_isError(result) != 0) ThrowMalformed(ZSTD_getErrorName(result));
    } while (out.pos == 0 && in_.pos < in_.size);
    return out.pos;
  }

 private:
  ZSTD_DCtx* context_;
  ZSTD_inBuffer in_;
};

}  // namespace

Decompressor::Decompressor(Bytes largest)
    : largest_(largest), context_(ZSTD_createDCtx(), &ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

void Decompressor::Expand(const Event& event, const std::function<void(const Event&)>& take) {
  const auto take_rows = [&](Type type) {
    Event plain = event;
    plain.type = type;
    take(Inflated(event, type, event.body.size() - ParseRows(plain).images.size()));
  };
  switch (event.type) {
    case Type::kPayload:
      return ExpandPayload(event, take);
    case Type::kCompressedQuery:
      return take(Inflated(event, Type::kQuery, event.body.size() - ParseQuery(event).sql.size()));
    case Type::kCompressedWriteRowsV1:
      return take_rows(Type::kWriteRowsV1);
    case Type::kCompressedUpdateRowsV1:
      return take_rows(Type::kUpdateRowsV1);
    case Type::kCompressedDeleteRowsV1:
      return take_rows(Type::kDeleteRowsV1);
    default:
      return take(event);
  }
}

// Its header is a list of typed fields, up to the type 0. The events in it have no checksums.
void Decompressor::ExpandPayload(const Event& payload,
                                 const std::function<void(const Event&)>& take) {
  constexpr uint64_t kAlgorithmField = 2;
  ByteReader reader(payload.body);
  while (const uint64_t field = reader.Packed()) {
    ByteReader value(reader.Take(reader.Packed()));
    if (field == kAlgorithmField && value.Packed() != 0) return take(payload);  // It is not zstd.
  }
  ZstdSource events(context_.get(), reader.rest());
  while (ReadEvent(events, largest_, room_)) take(ParseEvent(room_, /*checksummed=*/false));
}

// A byte that ends in the width of the size comes first, and then the size, big-endian.
Event Decompressor::Inflated(Event event, Type type, size_t plain) {
  ByteReader reader(event.body.substr(plain));
  uint64_t size = 0;
  for (uint64_t width = reader.Fixed(1) & 7U; width > 0; --width)
    size = size << 8U | reader.Fixed(1);
  RequireEventFits(plain + size, largest_);
  room_.assign(event.body, 0, plain);
  room_.resize(plain + size);
  uLongf inflated = size;
  if (uncompress(reinterpret_cast<Bytef*>(room_.data() + plain), &inflated,
                 reinterpret_cast<const Bytef*>(reader.rest().data()),
                 reader.rest().size()) != Z_OK ||
      inflated != size)
    ThrowMalformed("it cannot be decompressed");
  event.type = type;
  event.body = room_;
  return event;
}

}  // namespace headroom::binlog
