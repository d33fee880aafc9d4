#pragma once

#include <map>
#include <string>
#include <string_view>

namespace headroom {

// Returns the [client] and [headroom] groups of a MySQL option file. Names are in lower case, with
// hyphens. Throws kInvalidSpec, with the line's number but never its text.
std::map<std::string, std::string> ParseOptionFile(std::string_view text, std::string_view name);

}  // namespace headroom
