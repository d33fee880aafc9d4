#include "engine/sql/dialect/tidb/definition.h"

#include <re2/re2.h>

#include "engine/base/text.h"
#include "engine/sql/syntax/tokens.h"

namespace headroom::tidb {

std::string EscapeBackslashes(std::string_view create_table) {
  static const RE2 kEscaped(R"((?s)(?:[^\\]|\\[\\0nr])*)", RE2::Latin1);
  static const RE2 kBackslash(R"(\\)", RE2::Latin1);
  if (!Contains(create_table, "\\")) return std::string(create_table);
  Tokens tokens = Tokenize(create_table, "NO_BACKSLASH_ESCAPES");
  const Token* last_word = tokens.data();
  for (Token& token : tokens) {
    if (token.kind == Token::Kind::kWord || token.Is(")")) last_word = &token;
    const bool is_plain = last_word->Is("enum") || last_word->Is("set") ||
                          last_word->Is("COMMENT") ||
                          (last_word->Is("DEFAULT") && last_word + 1 == &token);
    if (token.kind == Token::Kind::kString && is_plain && !RE2::FullMatch(token.text, kEscaped)) {
      RE2::GlobalReplace(&token.text, kBackslash, R"(\\\\)");
    }
  }
  return Join(tokens);
}

}  // namespace headroom::tidb
