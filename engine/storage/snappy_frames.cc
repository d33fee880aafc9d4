#include "engine/storage/snappy_frames.h"

#include <snappy.h>

#include <algorithm>
#include <boost/crc.hpp>

#include "engine/memory/buffer.h"

namespace headroom {
namespace {

constexpr size_t kChunkHeader = 4;
constexpr size_t kChecksumBytes = 4;
constexpr Bytes kLargestBlock = 64 * kKiB;

uint32_t LittleEndian(std::string_view bytes) {
  uint32_t number = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    number |= uint32_t{static_cast<unsigned char>(bytes[i])} << 8 * i;
  return number;
}

uint32_t MaskedCrc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  const uint32_t sum = crc.checksum();
  return (sum >> 15 | sum << 17) + 0xA282EAD8;
}

class SnappyFrames final : public Codec {
 public:
  explicit SnappyFrames(Budget& budget)
      : chunk_(budget, 2 * kLargestBlock, "a snappy decompressor"),
        block_(budget, kLargestBlock, "a snappy decompressor") {}

  void Reset() override {
    chunk_.Clear();
    unread_ = {};
  }

  Step Run(std::string_view& in, std::span<char> out, bool last) override {
    while (unread_.empty() && Gather(in, kChunkHeader) &&
           Gather(in, kChunkHeader + LittleEndian(chunk_.view().substr(1, 3)))) {
      Unpack(chunk_.view()[0], chunk_.view().substr(kChunkHeader));
      chunk_.Clear();
    }
    const size_t size = unread_.copy(out.data(), out.size());
    unread_.remove_prefix(size);
    return {size, last && in.empty() && unread_.empty() && chunk_.size() == 0};
  }

 private:
  bool Gather(std::string_view& in, size_t size) {
    if (size > chunk_.capacity()) Fail();
    const std::string_view part = in.substr(0, size - std::min(size, chunk_.size()));
    chunk_.Append(part);
    in.remove_prefix(part.size());
    return chunk_.size() >= size;
  }

  void Unpack(unsigned char type, std::string_view body) {
    if (type >= 0x80) return;  // Padding, and the mark that starts a stream.
    if (type > 1 || body.size() < kChecksumBytes) Fail();
    const std::string_view data = body.substr(kChecksumBytes);
    size_t size = data.size();
    if (type == 0 && !snappy::GetUncompressedLength(data.data(), data.size(), &size)) Fail();
    if (size > block_.capacity()) Fail();
    if (type == 1) data.copy(block_.data(), size);
    if (type == 0 && !snappy::RawUncompress(data.data(), data.size(), block_.data())) Fail();
    unread_ = {block_.data(), size};
    if (MaskedCrc32c(unread_) != LittleEndian(body.substr(0, kChecksumBytes))) Fail();
  }

  [[noreturn]] static void Fail() { throw Error(Reason::kDumpDamaged, "snappy: a damaged block"); }

  Buffer chunk_;
  Buffer block_;
  std::string_view unread_;
};

}  // namespace

std::unique_ptr<Codec> MakeSnappyDecompressor(Budget& budget) {
  return std::make_unique<SnappyFrames>(budget);
}

}  // namespace headroom
