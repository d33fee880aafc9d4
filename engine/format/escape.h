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

// Each needs room for twice the input.
void AppendEscaped(Buffer& out, std::string_view bytes, const Escapes& escapes);
void AppendHex(Buffer& out, std::string_view bytes);

// The byte that a backslash and `letter` stand for.
char Unescape(char letter);

}  // namespace headroom
