#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace headroom {

// This is one line of an INI file that is neither empty, a comment nor a section's title.
struct IniEntry {
  int line = 0;
  std::string_view section;  // It is empty above the first title.
  std::string key;           // It is in lower case.
  // It is as written, since each kind of file has quotes and comments of its own. A line with no =
  // has none.
  std::optional<std::string_view> value;
};

// Reads MySQL's option files, AWS's profiles and mydumper's metadata. The inih library would cut a
// section's name at 49 bytes, which those of profiles and tables can pass.
void ForEachIniEntry(std::string_view text, const std::function<void(const IniEntry&)>& take);

}  // namespace headroom
