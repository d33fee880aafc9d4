#pragma once

#include <string>

namespace headroom {

// Returns a small text file that the user named, without a byte-order mark; "-" is standard input.
// Throws kInvalidSpec if it cannot be read or is larger than 1 MiB.
std::string ReadUserFile(const std::string& path);

}  // namespace headroom
