#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#if defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

namespace headroom {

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
#if defined(__SSE2__) || defined(__ARM_NEON)
    if (in.size() >= kBlock) {
      // The last block overlaps the one before it, so that nothing past the end is read.
      for (size_t at = 0, last = in.size() - kBlock;; at = std::min(at + kBlock, last)) {
        const size_t plain = CopyBlock(in.data() + at, out + at);
        if (plain < kBlock || at == last) return at + plain;
      }
    }
#endif
    return CopyUntilBytewise(in, out);
  }

  size_t CopyUntilBytewise(std::string_view in, char* out) const {
    size_t at = 0;
    for (; at < in.size() && !Has(in[at]); ++at) out[at] = in[at];
    return at;
  }

 private:
  static constexpr size_t kBlock = 16;
  using Block [[gnu::vector_size(kBlock)]] = int8_t;

  static Block Load(const char* bytes) {
    Block block;
    std::memcpy(&block, bytes, kBlock);
    return block;
  }

  // Returns the place of the block's first member, or kBlock.
  size_t CopyBlock(const char* in, char* out) const {
    const Block block = Load(in);
    Block hits{};
#pragma GCC unroll 8
    for (const auto& member : repeated_) hits |= block == Load(member.data());
    std::memcpy(out, &block, kBlock);
#if defined(__SSE2__)
    const auto bits = static_cast<uint16_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(hits)));
    return bits == 0 ? kBlock : std::countr_zero(bits);
#elif defined(__ARM_NEON)
    const auto nibbles = std::bit_cast<uint64_t>(vshrn_n_u16(std::bit_cast<uint16x8_t>(hits), 4));
    return nibbles == 0 ? kBlock : std::countr_zero(nibbles) / 4;
#endif
  }

  std::array<std::array<char, kBlock>, Size> repeated_{};
  std::array<bool, 256> is_member_{};
};

}  // namespace headroom
