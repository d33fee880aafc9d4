#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <string_view>

#include "engine/memory/buffer.h"
#include "engine/sql/syntax/byte_set.h"

namespace headroom {

// Bytes that are written as a backslash and a letter: NUL, line ends, the backslash and up to three
// others.
class Escapes {
 public:
  // `others` alternates a byte and its letter.
  constexpr explicit Escapes(std::string_view others)
      : bytes_({'\0', '\n', '\r', '\\', others[0], others[2 % others.size()],
                others[4 % others.size()]}) {
    for (const std::string_view pairs : {std::string_view("\0"
                                                          "0\nn\rr\\\\",
                                                          8),
                                         others}) {
      for (size_t i = 0; i < pairs.size(); i += 2)
        letters_.at(static_cast<unsigned char>(pairs[i])) = pairs[i + 1];
    }
  }

  // Writes `bytes` escaped. `out` needs room for twice the input. Returns the end of what it wrote.
  char* Write(std::string_view bytes, char* out) const {
    // Each copy has a fixed size, and what it takes too much is overwritten by the next.
    for (; bytes.size() >= 2 * kStretch; bytes.remove_prefix(kStretch)) {
      const char* const in = bytes.data();
      uint64_t mask = bytes_.Mask(in);
      std::memcpy(out, in, kStretch);
      for (; mask != 0; mask &= mask - 1) {
        const int at = std::countr_zero(mask);
        out[at] = '\\';
        ++out;
        out[at] = letters_[static_cast<unsigned char>(in[at])];
        std::memcpy(out + at + 1, in + at + 1, kStretch);
      }
      out += kStretch;
    }
    while (true) {
      const size_t plain = bytes_.CopyUntil(bytes, out);
      out += plain;
      if (plain == bytes.size()) [[likely]]
        return out;
      for (bytes.remove_prefix(plain); !bytes.empty() && bytes_.Has(bytes[0]);
           bytes.remove_prefix(1)) {
        *out++ = '\\';
        *out++ = letters_[static_cast<unsigned char>(bytes[0])];
      }
    }
  }

 private:
  ByteSet<7> bytes_;
  std::array<char, 256> letters_{};
};

inline constexpr Escapes kSqlEscapes("''\"\"\x1AZ");
inline constexpr Escapes kCsvEscapes("\"\"");
inline constexpr Escapes kLoadDataEscapes("\tt");

// Returns, for each byte, its place in one of the alphabets, or -1.
constexpr std::array<int8_t, 256> DigitValues(std::initializer_list<std::string_view> alphabets) {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (const std::string_view digits : alphabets) {
    for (size_t i = 0; i < digits.size(); ++i) values.at(digits[i]) = static_cast<int8_t>(i);
  }
  return values;
}

inline constexpr auto kHexValues = DigitValues({"0123456789ABCDEF", "0123456789abcdef"});

// In both functions, `out` needs room for twice the input.
void AppendEscaped(Buffer& out, std::string_view bytes, const Escapes& escapes);
void AppendHex(Buffer& out, std::string_view bytes);

// Returns the byte that a backslash and `letter` stand for.
inline char Unescape(char letter) {
  static constexpr auto kBytes = [] {
    constexpr std::string_view kLetters = "0bnrtZ";
    constexpr std::string_view kMeant("\0\b\n\r\t\x1A", kLetters.size());
    std::array<char, 256> bytes{};
    std::iota(bytes.begin(), bytes.end(), 0);
    for (size_t i = 0; i < kLetters.size(); ++i) bytes.at(kLetters[i]) = kMeant[i];
    return bytes;
  }();
  return kBytes[static_cast<unsigned char>(letter)];
}

}  // namespace headroom
