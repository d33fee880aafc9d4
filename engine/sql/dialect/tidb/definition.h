#pragma once

#include <string>
#include <string_view>

namespace headroom::tidb {

// TiDB prints a backslash bare in the members of an ENUM or a SET, and on old builds in defaults
// and comments too. This escapes those of each such string that it cannot have printed as escapes.
std::string EscapeBackslashes(std::string_view create_table);

}  // namespace headroom::tidb
