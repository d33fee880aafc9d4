#include "engine/sql/syntax/quote.h"

#include "engine/base/error.h"

namespace headroom {

std::string QuoteName(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

std::string QuoteNames(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ",") + QuoteName(name);
  return list;
}

std::string QuoteString(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return quoted + '\'';
}

std::string QuoteBytes(std::string_view bytes) {
  std::string quoted = "x'";
  for (const char c : bytes) quoted += fmt::format("{:02x}", static_cast<unsigned char>(c));
  return quoted + '\'';
}

std::string TakeQuotedName(std::string_view& text) {
  const char quote = text.front();
  std::string name;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == quote && (++i == text.size() || text[i] != quote)) {
      text.remove_prefix(i);
      return name;
    }
    name += text[i];
  }
  throw Error(Reason::kInvalidSpec, "the quote in {} is never closed", Abbreviate(text, 80));
}

std::vector<std::string> SplitQualifiedName(std::string_view text) {
  for (std::vector<std::string> names;; text.remove_prefix(1)) {
    if (text.starts_with('`')) {
      names.push_back(TakeQuotedName(text));
    } else {
      text.remove_prefix(names.emplace_back(text.substr(0, text.find('.'))).size());
    }
    if (names.back().empty() || (!text.empty() && text[0] != '.')) return {};
    if (text.empty()) return names;
  }
}

}  // namespace headroom
