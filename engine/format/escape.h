#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "engine/memory/buffer.h"

namespace headroom {

// For each byte, the letter that stands for it after a backslash, or 0 if it stands for itself.
using Escapes = std::array<char, 256>;

// `pairs` alternates a byte and its letter. NUL, line ends and the backslash are always escaped.
constexpr Escapes MakeEscapes(std::string_view pairs) {
  Escapes escapes{};
  escapes['\0'] = '0';
  escapes['\n'] = 'n';
  escapes['\r'] = 'r';
  escapes['\\'] = '\\';
  for (size_t i = 0; i < pairs.size(); i += 2) {
    escapes.at(static_cast<unsigned char>(pairs[i])) = pairs[i + 1];
  }
  return escapes;
}

inline constexpr Escapes kSqlEscapes = MakeEscapes("''\"\"\x1AZ");
inline constexpr Escapes kCsvEscapes = MakeEscapes("\"\"");
inline constexpr Escapes kLoadDataEscapes = MakeEscapes("\tt");

// For each byte, its place in one of the alphabets, or -1.
constexpr std::array<int8_t, 256> DigitValues(std::initializer_list<std::string_view> alphabets) {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (const std::string_view digits : alphabets) {
    for (size_t i = 0; i < digits.size(); ++i) values.at(digits[i]) = static_cast<int8_t>(i);
  }
  return values;
}

inline constexpr auto kHexValues = DigitValues({"0123456789ABCDEF", "0123456789abcdef"});

// Each needs room for twice the input.
void AppendEscaped(Buffer& out, std::string_view bytes, const Escapes& escapes);
void AppendHex(Buffer& out, std::string_view bytes);

// The byte that a backslash and `letter` stand for.
char Unescape(char letter);

}  // namespace headroom
