#pragma once

// Splits SQL that a server printed, far enough to find its names. The tokens add up to the text.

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

  bool Is(std::string_view word_or_symbol) const;  // Ignores letter case.
  bool IsName() const { return kind == Kind::kWord || kind == Kind::kQuotedName; }
  std::string Name() const;  // Without its quotes.
};

using Tokens = std::vector<Token>;

// The last token is kEnd. `sql_mode` is the one under which the text was written.
Tokens Tokenize(std::string_view sql, std::string_view sql_mode = "");
std::string Join(const Tokens& tokens);

}  // namespace headroom
