#pragma once

#include <string>
#include <string_view>

#include "engine/mask/keyed_hash.h"
#include "engine/sql/catalog/table.h"

namespace headroom {

// A mask reads no more of a value than this.
inline constexpr size_t kMaskedBytes = 64 * kKiB;

inline constexpr std::string_view kEmailDomain = "@example.com";

// With this many characters or bytes, a result has 100 bits of its hash. Two of ten billion values
// then collide with a chance of one in 25 billion.
inline constexpr uint32_t kUniqueCharacters = 20;
inline constexpr uint32_t kUniqueBytes = 13;

// Returns whether the kind's results depend on the key.
constexpr bool IsKeyed(MaskKind kind) {
  return kind != MaskKind::kKeep && kind != MaskKind::kNull && kind != MaskKind::kConstant &&
         kind != MaskKind::kRefuse;
}

// Returns how many bytes a character of ASCII takes in that character set.
uint32_t AsciiWidth(std::string_view charset);

// Computes the masks that have a key. docs/reference/masking.md describes their results. One thread
// may use it at a time.
class Masker {
 public:
  explicit Masker(std::string_view key) : hash_(key) {}

  // `value` is as the server sends it, and in UTF-8 if it is text. The result is in the mask's
  // character set, and lasts until the next call.
  std::string_view Mask(const Column& column, const ColumnMask& mask, std::string_view value);

 private:
  void AppendSyllables(uint64_t seed);
  void AppendBase32(const KeyedHash::Digest& digest, size_t characters);
  void MaskInteger(std::string_view value);
  void MaskDecimal(std::string_view value);
  void MaskDate(std::string_view value);
  void MaskEmail(std::string_view value, size_t length);
  void MaskName(std::string_view value);
  void PermuteCharacters();
  void Widen(std::string_view charset);

  KeyedHash hash_;
  std::string result_;
  std::string room_;
};

}  // namespace headroom
