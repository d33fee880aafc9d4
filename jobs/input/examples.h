#pragma once

#include <string>
#include <string_view>

namespace headroom {

// Returns the examples that end a command's help, or "" if it has none.
std::string ExamplesOf(std::string_view command);

}  // namespace headroom
