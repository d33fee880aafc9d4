#include "engine/sql/syntax/escape.h"

namespace headroom {

void AppendEscaped(Buffer& out, std::string_view bytes, const Escapes& escapes) {
  out.Require(2 * bytes.size());
  char* const start = out.spare().data();
  out.Grow(escapes.Write(bytes, start) - start);
}

void AppendHex(Buffer& out, std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  out.Require(2 * bytes.size());
  char* next = out.spare().data();
  for (const char byte : bytes) {
    *next++ = kHexDigits[static_cast<unsigned char>(byte) >> 4];
    *next++ = kHexDigits[byte & 0xF];
  }
  out.Grow(2 * bytes.size());
}

}  // namespace headroom
