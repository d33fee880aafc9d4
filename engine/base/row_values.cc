#include "engine/base/row_values.h"

#include <algorithm>

namespace headroom {
namespace {

constexpr char kOpen = '\x02';
constexpr char kClose = '\x03';

}  // namespace

std::string RowValue(std::string_view text) {
  return kOpen + ShowRowValues(std::string(text)) + kClose;
}

std::string MarkRowValues(std::string_view server_text) {
  const size_t start = std::min(server_text.find('\''), server_text.find(" for value "));
  if (start == std::string_view::npos) return std::string(server_text);
  const std::string_view before = server_text.substr(0, start);
  if (before.ends_with("olumn ") || before.ends_with("onstraint ")) return std::string(server_text);
  // The value may hold these words too, so the last of them ends it.
  size_t end = start;
  for (const std::string_view after : {"' for key ", "' for column "}) {
    const size_t found = server_text.rfind(after);
    if (found != std::string_view::npos) end = std::max(end, found + 1);
  }
  if (end == start) end = server_text.size();
  return std::string(before) + RowValue(server_text.substr(start, end - start)) +
         std::string(server_text.substr(end));
}

std::string ShowRowValues(std::string message) {
  std::erase_if(message, [](char c) { return c == kOpen || c == kClose; });
  return message;
}

// A message that was abbreviated may lack a closing mark.
std::string HideRowValues(std::string message) {
  for (size_t at = message.find(kOpen); at != std::string::npos; at = message.find(kOpen, at)) {
    const size_t close = message.find(kClose, at);
    message.replace(at, close == std::string::npos ? close : close - at + 1, "...");
  }
  return message;
}

}  // namespace headroom
