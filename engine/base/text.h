#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// These functions know only the letter case of ASCII.
std::string ToLower(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);

bool Contains(std::string_view text, std::string_view part);

// Returns `text` without the spaces, tabs and line ends around it.
std::string_view Trim(std::string_view text);

// Parses all of `text` as a decimal integer. Returns nothing if it is not one.
std::optional<int64_t> ParseInteger(std::string_view text);

// Returns at most `max_bytes` bytes of `text`, ending in "..." if it was cut. Never splits a UTF-8
// sequence.
std::string Abbreviate(std::string_view text, size_t max_bytes);

// Returns a list that names at most `most` items, such as "a, b, c and 4 more".
std::string ListSome(const std::vector<std::string>& items, size_t most = 5);

// Returns the number with its noun, such as "1 table" or "3 tables".
std::string Count(int64_t number, std::string_view noun);

bool IsAscii(std::string_view text);
// Returns whether all of the text is well-formed UTF-8.
bool IsUtf8(std::string_view text);

}  // namespace headroom
