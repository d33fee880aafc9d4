#pragma once

// The two ways in which age writes bytes as text: Bech32 for keys, and Base64 in a file's header.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace headroom::age {

// Follows BIP 173, without its limit on length. `prefix` is in lower case.
std::string ToBech32(std::string_view prefix, std::string_view bytes);
// Returns the prefix in lower case, or nothing if the text is not Bech32 or fails its checksum.
std::optional<std::string> Bech32Prefix(std::string_view text);
// Returns false unless the text is Bech32 with this prefix, and holds just enough to fill `out`. It
// makes no other copy of the bytes.
[[nodiscard]] bool FromBech32(std::string_view text, std::string_view prefix, std::span<char> out);

// This Base64 has no padding, and only the canonical form is read.
std::string ToBase64(std::string_view bytes);
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace headroom::age
