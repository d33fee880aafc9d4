#include "engine/sql/tokens.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/sql/quote.h"

namespace headroom {
namespace {

// An unclosed quote runs to the end. Doubling a quote always escapes it.
size_t QuotedLength(std::string_view text, bool backslash_escapes) {
  const char quote = text[0];
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '\\' && backslash_escapes) {
      ++i;
    } else if (text[i] == quote && (++i == text.size() || text[i] != quote)) {
      return i;
    }
  }
  return text.size();
}

size_t MatchLength(std::string_view text, const RE2& pattern) {
  re2::StringPiece rest(text.data(), text.size());
  RE2::Consume(&rest, pattern);
  return text.size() - rest.size();
}

}  // namespace

bool Token::Is(std::string_view word_or_symbol) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) && EqualsIgnoringCase(text, word_or_symbol);
}

std::string Token::Name() const {
  std::string_view quoted = text;
  return kind == Kind::kQuotedName ? TakeQuotedName(quoted) : text;
}

Tokens Tokenize(std::string_view sql, std::string_view sql_mode) {
  static const RE2 kSpace(
      R"((?s)(?:\s|/\*M?!\d*|/\*T!(?:\[[\w,]*\])?|/\*.*?\*/|\*/|(?:#|--[ \t])[^\n]*|--\r?\n)*)",
      RE2::Latin1);
  static const RE2 kWord(R"(@*[\w$\x80-\xff]+)", RE2::Latin1);
  const bool ansi_quotes = Contains(sql_mode, "ANSI");
  const bool backslash_escapes = !Contains(sql_mode, "NO_BACKSLASH_ESCAPES");
  const auto take = [&](size_t length) {
    std::string taken(sql.substr(0, length));
    sql.remove_prefix(length);
    return taken;
  };

  for (Tokens tokens;;) {
    Token& token = tokens.emplace_back(Token{.space = take(MatchLength(sql, kSpace))});
    if (sql.empty()) return tokens;
    if (sql[0] == '`' || (sql[0] == '"' && ansi_quotes)) {
      token.kind = Token::Kind::kQuotedName;
      token.text = take(QuotedLength(sql, false));
    } else if (sql[0] == '\'' || sql[0] == '"') {
      token.kind = Token::Kind::kString;
      token.text = take(QuotedLength(sql, backslash_escapes));
    } else {
      const size_t word = MatchLength(sql, kWord);
      token.kind = word > 0 ? Token::Kind::kWord : Token::Kind::kSymbol;
      token.text = take(std::max<size_t>(word, 1));
    }
  }
}

std::string Join(const Tokens& tokens) {
  std::string sql;
  for (const Token& token : tokens) sql += token.space + token.text;
  return sql;
}

}  // namespace headroom
