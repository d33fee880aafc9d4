#include "engine/source/foreign/definition_charset.h"

#include <iconv.h>
#include <re2/re2.h>

#include <cstdint>

#include "engine/base/text.h"
#include "engine/sql/syntax/latin1.h"

namespace headroom {
namespace {

std::optional<std::string> Recode(std::string text, const char* from, const char* to) {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string result(4 * text.size(), '\0');
  char* in = text.data();
  char* out = result.data();
  size_t unread = text.size();
  size_t room = result.size();
  iconv(converter, &in, &unread, &out, &room);
  iconv_close(converter);
  result.resize(result.size() - room);
  return unread == 0 ? std::optional(result) : std::nullopt;
}

}  // namespace

std::string CharsetOfDefinition(const std::string& create_table) {
  static const RE2 kTableCharset(R"(\n\).* CHARSET=(\w+))", RE2::Latin1);
  static const RE2 kTwoByte("gbk|gb2312|big5|sjis|cp932|ujis|euckr");
  std::string charset;
  if (!RE2::PartialMatch(create_table, kTableCharset, &charset) || !ToUtf8(create_table, charset))
    return "";
  // Many of these sets' characters are valid UTF-8 too, but then stand for ones that the set lacks.
  const bool is_utf8 = IsUtf8(create_table) && (!RE2::FullMatch(charset, kTwoByte) ||
                                                Recode(create_table, "UTF-8", charset.c_str()));
  return is_utf8 ? "" : charset;
}

std::optional<std::string> ToUtf8(std::string_view text, const std::string& charset) {
  if (charset == "latin1") return Latin1ToUtf8(text);
  return Recode(std::string(text), charset.c_str(), "UTF-8");
}

}  // namespace headroom
