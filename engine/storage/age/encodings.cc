#include "engine/storage/age/encodings.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/base/text.h"

namespace headroom::age {
namespace {

// Digits that each stand for some bits. Those of `any_case` are given in lower case.
struct Alphabet {
  std::string_view digits;
  int bits;
  bool any_case;

  size_t ValueOf(char digit) const {
    const bool fold = any_case && digit >= 'A' && digit <= 'Z';
    return digits.find(fold ? static_cast<char>(digit - 'A' + 'a') : digit);
  }
  size_t BytesIn(std::string_view text) const { return text.size() * bits / 8; }

  std::string Encode(std::string_view bytes) const {
    std::string text;
    uint32_t held = 0;
    int count = 0;
    for (const char byte : bytes) {
      held = held << 8 | static_cast<uint8_t>(byte);
      for (count += 8; count >= bits; count -= bits)
        text += digits[(held >> (count - bits)) % digits.size()];
    }
    if (count > 0) text += digits[(held << (bits - count)) % digits.size()];
    return text;
  }

  // Returns false unless Encode() gives `text` for as many bytes as `out` has.
  bool Decode(std::string_view text, std::span<char> out) const {
    if (BytesIn(text) != out.size()) return false;
    uint32_t held = 0;
    int count = 0;
    auto next = out.begin();
    for (const char digit : text) {
      const size_t value = ValueOf(digit);
      if (value == std::string_view::npos) return false;
      held = held << bits | static_cast<uint32_t>(value);
      if ((count += bits) >= 8) *next++ = static_cast<char>(held >> (count -= 8));
    }
    return count < bits && held % (1U << count) == 0;
  }
};

constexpr Alphabet kBase32{"qpzry9x8gf2tvdw0s3jn54khce6mua7l", 5, true};
constexpr Alphabet kBase64{"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 6,
                           false};
constexpr size_t kChecksumDigits = 6;

// Returns BIP 173's polymod, which is 1 for digits that end in their checksum.
uint32_t Polymod(std::string_view prefix, std::string_view digits) {
  constexpr std::array<uint32_t, 5> kGenerator{0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD,
                                               0x2A1462B3};
  uint32_t sum = 1;
  const auto add = [&](size_t value) {
    const uint32_t top = sum >> 25;
    sum = (sum & 0x1FFFFFF) << 5 ^ static_cast<uint32_t>(value);
    for (size_t i = 0; i < kGenerator.size(); ++i) sum ^= (top >> i & 1) * kGenerator[i];
  };
  for (const char letter : prefix) add(static_cast<uint8_t>(letter) >> 5);
  add(0);
  for (const char letter : prefix) add(letter & 31);
  for (const char digit : digits) add(kBase32.ValueOf(digit));
  return sum;
}

bool HasAny(std::string_view text, char first, char last) {
  return std::ranges::any_of(text, [&](char c) { return c >= first && c <= last; });
}

}  // namespace

std::string ToBech32(std::string_view prefix, std::string_view bytes) {
  std::string digits = kBase32.Encode(bytes);
  const uint32_t sum = Polymod(prefix, digits + std::string(kChecksumDigits, 'q')) ^ 1;
  for (size_t i = kChecksumDigits; i-- > 0;) digits += kBase32.digits[sum >> (5 * i) & 31];
  return std::string(prefix) + '1' + digits;
}

std::optional<std::string> Bech32Prefix(std::string_view text) {
  const size_t separator = text.rfind('1');
  if (separator == std::string_view::npos) return {};
  if (HasAny(text, 'a', 'z') && HasAny(text, 'A', 'Z')) return {};
  const std::string_view digits = text.substr(separator + 1);
  const auto is_digit = [](char c) { return kBase32.ValueOf(c) != std::string_view::npos; };
  if (digits.size() < kChecksumDigits || !std::ranges::all_of(digits, is_digit)) return {};
  std::string prefix = ToLower(text.substr(0, separator));
  if (Polymod(prefix, digits) != 1) return {};
  return prefix;
}

bool FromBech32(std::string_view text, std::string_view prefix, std::span<char> out) {
  if (Bech32Prefix(text) != prefix) return false;
  text.remove_prefix(prefix.size() + 1);
  text.remove_suffix(kChecksumDigits);
  return kBase32.Decode(text, out);
}

std::string ToBase64(std::string_view bytes) { return kBase64.Encode(bytes); }

std::optional<std::string> FromBase64(std::string_view text) {
  std::string bytes(kBase64.BytesIn(text), '\0');
  if (!kBase64.Decode(text, bytes)) return {};
  return bytes;
}

}  // namespace headroom::age
