#include "engine/base/ini.h"

#include <algorithm>

#include "engine/base/text.h"

namespace headroom {

void ForEachIniEntry(std::string_view text, const std::function<void(const IniEntry&)>& take) {
  std::string_view section;
  for (int number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view line = Trim(text.substr(0, end));
    text.remove_prefix(end);
    if (line.empty() || Contains("#;!", line.substr(0, 1))) continue;
    if (line.starts_with('[')) {
      // A table's name may hold a bracket, and so may a comment after the title.
      const size_t close = Contains("`\"", line.substr(1, 1)) ? line.rfind(']') : line.find(']');
      section = Trim(line.substr(1, close - 1));
      continue;
    }
    const size_t equals = line.find('=');
    IniEntry entry{number, section, ToLower(Trim(line.substr(0, equals)))};
    if (equals != std::string_view::npos) entry.value = Trim(line.substr(equals + 1));
    take(entry);
  }
}

}  // namespace headroom
