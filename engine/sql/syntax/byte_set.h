#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace headroom {

static_assert(std::endian::native == std::endian::little);

// A ByteSet gives a mask for this many bytes.
inline constexpr size_t kStretch = 64;

// The few bytes at which a copy must stop. Text is searched for them 16 bytes at a time, with SSE2
// or NEON, which every x86-64 and Arm64 processor has.
template <size_t Size>
class ByteSet {
 public:
  constexpr explicit ByteSet(const std::array<char, Size>& members) {
    for (size_t i = 0; i < Size; ++i) {
      repeated_[i].fill(members[i]);
      is_member_[static_cast<unsigned char>(members[i])] = true;
    }
  }

  bool Has(char byte) const { return is_member_[static_cast<unsigned char>(byte)]; }

  // Copies `in` up to its first member, and returns how many bytes that is. `out` needs room for
  // all of `in`, since bytes past those may be overwritten.
  size_t CopyUntil(std::string_view in, char* out) const {
    if (in.size() < kBlock) return CopyUntilBytewise(in, out);
    // The last block overlaps the one before it, so that nothing past the end is read.
    for (size_t at = 0, last = in.size() - kBlock;; at = std::min(at + kBlock, last)) {
      const uint64_t mask = MaskOfBlock(in.data() + at);
      std::memcpy(out + at, in.data() + at, kBlock);
      if (mask != 0) return at + std::countr_zero(mask);
      if (at == last) return in.size();
    }
  }

  size_t CopyUntilBytewise(std::string_view in, char* out) const {
    size_t at = 0;
    for (; at < in.size() && !Has(in[at]); ++at) out[at] = in[at];
    return at;
  }

  // Returns a bit for each of the kStretch bytes at `in`, which is set for a member. Where members
  // are frequent, walking these bits mispredicts less than a CopyUntil() for each.
  uint64_t Mask(const char* in) const {
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < kStretch; at += kBlock) mask |= MaskOfBlock(in + at) << at;
    return mask;
  }

 private:
  static constexpr size_t kBlock = 16;
  using Block [[gnu::vector_size(kBlock)]] = int8_t;

  static Block Load(const char* bytes) {
    Block block;
    std::memcpy(&block, bytes, kBlock);
    return block;
  }

  uint64_t MaskOfBlock(const char* in) const {
    const Block block = Load(in);
    Block hits{};
#pragma GCC unroll 8
    for (const auto& member : repeated_) hits |= block == Load(member.data());
#if defined(__SSE2__)
    return static_cast<uint16_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(hits)));
#else
    // The product gathers one bit of each of eight bytes in its top byte.
    const auto gather = [](uint64_t bytes) {
      return (bytes & 0x8040201008040201) * 0x0101010101010101 >> 56;
    };
    const auto halves = std::bit_cast<std::array<uint64_t, 2> >(hits);
    return gather(halves[0]) | gather(halves[1]) << 8;
#endif
  }

  std::array<std::array<char, kBlock>, Size> repeated_{};
  std::array<bool, 256> is_member_{};
};

}  // namespace headroom
