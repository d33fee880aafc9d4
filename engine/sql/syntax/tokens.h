#pragma once

// Splits SQL that a server printed, far enough to find its names. The tokens add up to the text.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headroom {

struct Token {
  enum class Kind {
    kWord,  // A keyword, a bare name or a number.
    kQuotedName,
    kString,
    kSymbol,
    kEnd,
  };

  Kind kind = Kind::kEnd;
  // The spaces and comments before it. The marks around a comment that a server executes, such as
  // /*!80000 and */, belong here too, and what they enclose is tokens.
  std::string space;
  std::string text;

  bool Is(std::string_view word_or_symbol) const;  // It ignores letter case.
  bool IsOneOf(std::initializer_list<std::string_view> words) const;
  // Returns what it adds to the depth of parentheses.
  int Nesting() const { return static_cast<int>(Is("(")) - static_cast<int>(Is(")")); }
  bool IsName() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  std::string Name() const;   // Returns the text without its quotes.
  std::string Value() const;  // Does the same, and also undoes a string's escapes.
};

using Tokens = std::vector<Token>;

// Returns at most `most` tokens, and then one of kind kEnd. `sql_mode` is the mode under which the
// text was written.
Tokens Tokenize(std::string_view sql, std::string_view sql_mode = "", size_t most = SIZE_MAX);
std::string Join(const Tokens& tokens);

// Returns whether any token is one of these words or symbols.
bool HasWord(const Tokens& tokens, std::initializer_list<std::string_view> words);

// Puts names that are in double quotes into backticks, which every sql_mode takes.
void UseBackticks(Tokens& tokens);

// Returns the names of `a`, `a.b` or `a.b.c` at that place.
std::vector<std::string> PathAt(const Tokens& tokens, size_t at);

// Puts `text` in place of the first `names` of the path at that place.
void ReplacePath(Tokens& tokens, size_t at, size_t names, std::string text);

// Returns whether an item between the parentheses of a CREATE TABLE is a column, given its first
// token.
bool StartsColumn(const Token& first);

// Returns the members of a type such as enum('a','b') or set('a','b').
std::vector<std::string> MembersOf(std::string_view type);

}  // namespace headroom
