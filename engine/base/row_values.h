#pragma once

// A message may quote a row, which a terminal and a log show and a resource's status must not. Such
// a part carries marks, which pass through any message that quotes the first.

#include <string>
#include <string_view>

namespace headroom {

// Returns the text with its marks.
std::string RowValue(std::string_view text);

// Marks the values in a server's words about a row, and leaves the names of its column and key.
std::string MarkRowValues(std::string_view server_text);

// Both remove the marks. The second puts "..." in place of what they enclose.
std::string ShowRowValues(std::string message);
std::string HideRowValues(std::string message);

}  // namespace headroom
