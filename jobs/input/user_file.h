#pragma once

#include <string>

namespace headroom {

// A small text file that the user named, without a UTF-8 mark; "-" is standard input. Throws
// kInvalidSpec if it cannot be read or is larger than 1 MiB.
std::string ReadUserFile(const std::string& path);

}  // namespace headroom
