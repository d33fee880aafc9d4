#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/sql/client/connection.h"

namespace headroom {

// Returns a system variable as the session sees it, or nothing if the server lacks it. NULL reads
// as empty. SHOW VARIABLES would leave 3 MiB of MySQL's memory with each thread that ran it.
std::optional<std::string> ReadVariable(Connection& connection, std::string_view name);

// Returns whether the value is that of a switch which is on. Servers spell it in either way.
inline bool IsOn(std::string_view value) { return value == "1" || value == "ON"; }

}  // namespace headroom
