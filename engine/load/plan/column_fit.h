#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace headroom {

// Returns why the rows of `source` cannot go into `target` unchanged, a phrase for each such
// column. The arguments are texts of SHOW CREATE TABLE. This covers the changes that a server makes
// without a warning, such as rounding a time; the loader catches the others, row by row.
std::vector<std::string> FindMisfits(std::string_view source, std::string_view target);

}  // namespace headroom
