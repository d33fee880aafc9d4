#pragma once

#include <string>
#include <string_view>

namespace headroom {

// Converts MySQL's latin1, which no codec has: it is Windows-1252, with that one's five gaps filled
// as in ISO 8859-1.
std::string Latin1ToUtf8(std::string_view bytes);

}  // namespace headroom
