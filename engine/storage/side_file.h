#pragma once

#include <stop_token>
#include <string>
#include <string_view>

namespace headroom {

// Stores a small hidden file in the folder at `location`, in one piece and without the folder's
// lock. Of two writers the later one wins. Throws as Storage does.
void PutSideFile(const std::string& location, const std::string& name, std::string_view content,
                 const std::stop_token& stop);

}  // namespace headroom
