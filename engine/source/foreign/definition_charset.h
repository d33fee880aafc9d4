#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace headroom {

// From version 0.20, mydumper writes a CREATE TABLE in the table's own character set, and does not
// say so. Returns that character set if the text is in it, and "" if the text is in UTF-8.
std::string CharsetOfDefinition(const std::string& create_table);

// Returns the text in UTF-8, or nothing if it is not valid in that character set of MySQL's.
std::optional<std::string> ToUtf8(std::string_view text, const std::string& charset);

}  // namespace headroom
