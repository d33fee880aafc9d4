#include "engine/sql/syntax/latin1.h"

#include <array>

namespace headroom {

std::string Latin1ToUtf8(std::string_view bytes) {
  constexpr auto kFrom0x80 = std::to_array<std::string_view>(
      {"€", "\u0081", "‚",      "ƒ", "„",      "…",      "†", "‡",      "ˆ", "‰", "Š",
       "‹", "Œ",      "\u008d", "Ž", "\u008f", "\u0090", "‘", "’",      "“", "”", "•",
       "–", "—",      "˜",      "™", "š",      "›",      "œ", "\u009d", "ž", "Ÿ"});
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte < 0x80) {
      text += static_cast<char>(byte);
    } else if (byte < 0xA0) {
      text += kFrom0x80.at(byte - 0x80);
    } else {
      text += {static_cast<char>(0xC0 | byte >> 6), static_cast<char>(0x80 | (byte & 0x3F))};
    }
  }
  return text;
}

}  // namespace headroom
