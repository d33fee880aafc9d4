#include "jobs/option_file.h"

#include <algorithm>

#include "engine/base/error.h"

namespace headroom {
namespace {

// As the MySQL client reads it: quotes are optional, # starts a comment outside them, and a
// backslash before anything but these letters stands for itself.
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
  std::string group;
  for (int number = 1; !text.empty(); ++number) {
    const size_t end = std::min(text.find('\n'), text.size() - 1) + 1;
    const std::string_view line = Trim(text.substr(0, end));
    text.remove_prefix(end);
    if (line.empty() || Contains("#;!", line.substr(0, 1))) continue;
    if (line.starts_with('[')) {
      group = ToLower(Trim(line.substr(1, line.find(']') - 1)));
    } else if (group.empty()) {
      throw Error(Reason::kInvalidSpec,
                  "{}, line {}: an option stands before any group; put [client] above it", name,
                  number);
    } else if (const size_t equals = line.find('=');
               (group == "client" || group == "headroom") && equals != std::string_view::npos) {
      std::string key = ToLower(Trim(line.substr(0, equals)));
      std::ranges::replace(key, '_', '-');
      options[key] = OptionValue(Trim(line.substr(equals + 1)));
    }
  }
  return options;
}

}  // namespace headroom
