#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace headroom::csv {

// Consumes a cell's text from the front.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest_(text) {}

  bool empty() const { return rest_.empty(); }

  bool Accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  bool AcceptAny(std::initializer_list<std::string_view> texts) {
    return std::ranges::any_of(texts, [this](std::string_view text) { return Accept(text); });
  }
  bool AcceptSpace() { return AcceptAny({" ", "\u00A0", "\u202F", "\u2009"}); }

  std::string_view Digits() {
    return While([](char c) { return c >= '0' && c <= '9'; });
  }
  std::string_view Letters() {
    return While([](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); });
  }

 private:
  template <typename Predicate>
  std::string_view While(Predicate holds) {
    const std::string_view run(rest_.begin(), std::ranges::find_if_not(rest_, holds));
    rest_.remove_prefix(run.size());
    return run;
  }

  std::string_view rest_;
};

// Returns the value of `digits`, of which there may be at most nine.
inline int ValueOf(std::string_view digits) {
  int value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

}  // namespace headroom::csv
