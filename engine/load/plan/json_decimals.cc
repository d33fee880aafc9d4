#include "engine/load/plan/json_decimals.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <utility>

#include "engine/sql/syntax/quote.h"

namespace headroom {
namespace {

constexpr size_t kSafeDigits = 15;  // A double holds any number of so many digits.
constexpr size_t kLongestNumber = 80;
constexpr size_t kLongestKey = 512 * kKiB;
constexpr size_t kDeepest = 200;  // Servers stop at 100.

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string SignificantDigits(std::string_view number) {
  std::string digits(number.substr(0, number.find('e')));
  std::erase_if(digits, [](char c) { return !IsDigit(c); });
  digits.erase(digits.find_last_not_of('0') + 1);
  return digits.erase(0, digits.find_first_not_of('0'));
}

template <typename Number>
bool Parses(std::string_view text, Number& number) {
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc() && end == text.end();
}

bool IsInteger(std::string_view text) {
  int64_t negative = 0;
  uint64_t positive = 0;
  return Parses(text, negative) || Parses(text, positive);
}

bool FitsDouble(std::string_view text) {
  double real = 0;
  if (text.size() <= kSafeDigits || !Parses(text, real)) return true;
  std::array<char, 32> shortest{};
  const char* end =
      std::to_chars(shortest.begin(), shortest.end(), real, std::chars_format::scientific).ptr;
  return SignificantDigits(text) == SignificantDigits({shortest.data(), end});
}

}  // namespace

bool MayHoldDecimals(std::string_view json) {
  size_t run = 0;
  size_t point = 0;  // The length of the run up to and including its point.
  for (size_t at = 0; at <= json.size(); ++at) {
    const char c = at < json.size() ? json[at] : ' ';
    if (IsDigit(c) || c == '.') {
      if (++run > kSafeDigits) return true;
      if (c == '.') point = run;
      continue;
    }
    if (point > 0 && run > point + 1 && json[at - 1] == '0' && c != '"') return true;
    run = point = 0;
  }
  return false;
}

void JsonDecimals::Add(std::string_view text) {
  for (const char c : text) {
    if (in_string_) {
      AddInString(c);
      continue;
    }
    if (IsDigit(c) || c == '-' || (!number_.empty() && (c == '.' || c == 'e' || c == '+'))) {
      if (number_.size() < kLongestNumber) number_ += c;
      continue;
    }
    EndNumber();
    in_string_ = c == '"';
    if ((c == '{' || c == '[') && path_.size() < kDeepest) path_.push_back({c == '{', c == '{'});
    if (path_.empty()) continue;
    Level& level = path_.back();
    if (c == ':') level.awaits_key = false;
    if (c == ',') level = {level.is_object, level.is_object, level.index + 1};
    if (c == '}' || c == ']') path_.pop_back();
  }
}

void JsonDecimals::AddInString(char c) {
  in_string_ = escaped_ || c != '"';
  escaped_ = !escaped_ && c == '\\';
  if (in_string_ && !path_.empty() && path_.back().awaits_key &&
      path_.back().key.size() < kLongestKey)
    path_.back().key += c;
}

// A double prints with an exponent, or with at least one digit after its point.
void JsonDecimals::EndNumber() {
  if (number_.empty()) return;
  const std::string number = std::exchange(number_, {});
  if (number.find('e') != std::string::npos || IsInteger(number)) return;
  const bool fits = FitsDouble(number);
  const size_t point = number.find('.');
  const bool has_zeros =
      point == std::string::npos || (number.ends_with('0') && point + 2 < number.size());
  std::string& arguments = fits ? zeros_ : digits_;
  if ((fits && !has_zeros) || std::ssize(arguments) > kMostDecimalBytes) return;
  std::string path = "$";
  for (const Level& level : path_)
    path += level.is_object ? fmt::format(".\"{}\"", level.key) : fmt::format("[{}]", level.index);
  arguments += fmt::format(",_utf8mb4{},{}", QuoteString(path), number);
}

std::string JsonDecimals::Arguments(Bytes& room) const {
  room -= std::ssize(digits_);
  if (std::ssize(zeros_) > room) return digits_;
  room -= std::ssize(zeros_);
  return digits_ + zeros_;
}

}  // namespace headroom
