#include "jobs/input/option_file.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/ini.h"

namespace headroom {
namespace {

// Reads a value as the MySQL client does: quotes are optional, # starts a comment outside them, and
// a backslash before anything but these letters stands for itself.
std::string OptionValue(std::string_view text) {
  constexpr std::string_view kLetters = "btnrs\\\"'";
  constexpr std::string_view kMeanings = "\b\t\n\r \\\"'";
  const char quote = text.starts_with('"') || text.starts_with('\'') ? text[0] : '\0';
  const size_t close = quote == '\0' ? 0 : text.rfind(quote);
  text = close > 0 ? text.substr(1, close - 1) : Trim(text.substr(0, text.find('#')));

  std::string value;
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t escape = text[i] == '\\' && i + 1 < text.size() ? kLetters.find(text[i + 1])
                                                                 : std::string_view::npos;
    value += escape == std::string_view::npos ? text[i] : kMeanings[escape];
    if (escape != std::string_view::npos) ++i;
  }
  return value;
}

}  // namespace

std::map<std::string, std::string> ParseOptionFile(std::string_view text, std::string_view name) {
  std::map<std::string, std::string> options;
  ForEachIniEntry(text, [&](const IniEntry& entry) {
    if (entry.section.empty()) {
      throw Error(Reason::kInvalidSpec,
                  "{}, line {}: an option stands before any group; put [client] above it", name,
                  entry.line);
    }
    const std::string group = ToLower(entry.section);
    if (!entry.value || (group != "client" && group != "headroom")) return;
    std::string key = entry.key;
    std::ranges::replace(key, '_', '-');
    options[key] = OptionValue(*entry.value);
  });
  return options;
}

}  // namespace headroom
