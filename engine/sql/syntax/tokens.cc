#include "engine/sql/syntax/tokens.h"

#include <re2/re2.h>

#include <algorithm>

#include "engine/base/text.h"
#include "engine/sql/syntax/escape.h"
#include "engine/sql/syntax/quote.h"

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

bool Token::IsOneOf(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return Is(word); });
}

std::string Token::Name() const {
  std::string_view quoted = text;
  return kind == Kind::kQuotedName ? TakeQuotedName(quoted) : text;
}

std::string Token::Value() const {
  if (kind != Kind::kString) return Name();
  std::string value;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    const bool escaped = text[i] == '\\';
    if (escaped || text[i] == text[0]) ++i;
    value += escaped ? Unescape(text[i]) : text[i];
  }
  return value;
}

Tokens Tokenize(std::string_view sql, std::string_view sql_mode, size_t most) {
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
    if (sql.empty() || tokens.size() > most) return tokens;
    if (sql[0] == '`' || (sql[0] == '"' && ansi_quotes)) {
      token.text = take(QuotedLength(sql, false));
      // Text that is no SQL, such as a string's content, may never close the quote.
      const bool is_closed = std::ranges::count(token.text, token.text[0]) % 2 == 0;
      token.kind = is_closed ? Token::Kind::kQuotedName : Token::Kind::kSymbol;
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

bool HasWord(const Tokens& tokens, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(tokens, [&](const Token& token) { return token.IsOneOf(words); });
}

void UseBackticks(Tokens& tokens) {
  for (Token& token : tokens) {
    if (token.kind == Token::Kind::kQuotedName && token.text[0] == '"')
      token.text = QuoteName(token.Name());
  }
}

std::vector<std::string> PathAt(const Tokens& tokens, size_t at) {
  std::vector<std::string> path;
  for (; at < tokens.size() && tokens[at].IsName(); at += 2) {
    path.push_back(tokens[at].Name());
    if (!tokens[at + 1].Is(".")) break;
  }
  return path;
}

void ReplacePath(Tokens& tokens, size_t at, size_t names, std::string text) {
  for (size_t i = 1; i < 2 * names - 1; ++i) tokens[at + i].text.clear();
  tokens[at].text = std::move(text);
}

bool StartsColumn(const Token& first) {
  if (first.IsOneOf({"PERIOD", "VECTOR"})) {  // Neither is reserved.
    return !(&first + 1)->IsOneOf({"FOR", "KEY", "INDEX"});
  }
  return first.IsName() && !first.IsOneOf({"PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT",
                                           "SPATIAL", "FOREIGN", "CONSTRAINT", "CHECK", "LIKE"});
}

std::vector<std::string> MembersOf(std::string_view type) {
  std::vector<std::string> members;
  for (const Token& token : Tokenize(type)) {
    if (token.kind == Token::Kind::kString) members.push_back(token.Value());
  }
  return members;
}

}  // namespace headroom
