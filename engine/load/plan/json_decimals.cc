#include "engine/load/plan/json_decimals.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "engine/base/text.h"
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

// MySQL takes the digits as a whole number and scales that, and each of these steps may round.
bool IsReadAsNearest(std::string_view number) {
  double nearest = 0;
  if (!Parses(number, nearest)) return true;
  const std::string_view mantissa = number.substr(0, number.find('e'));
  std::string_view power = number.substr(mantissa.size());
  power.remove_prefix(std::min(power.find_first_not_of("e+"), power.size()));
  int64_t exponent = ParseInteger(power).value_or(0);
  if (const size_t point = mantissa.find('.'); point != std::string_view::npos)
    exponent -= std::ssize(mantissa.substr(point + 1));
  uint64_t whole = 0;
  for (const char c : mantissa) {
    if (!IsDigit(c)) continue;
    if (whole >> std::numeric_limits<double>::digits != 0) return false;
    whole = 10 * whole + (c - '0');
  }
  double scale = 0;
  if (!Parses(fmt::format("1e{}", std::abs(exponent)), scale)) return false;
  const auto real = static_cast<double>(whole);
  return std::abs(nearest) == (exponent < 0 ? real / scale : real * scale);
}

// Hexadecimal text has an e between digits too, but no comma or bracket after them.
bool StartsWithExponent(std::string_view text) {
  if (!text.starts_with('e')) return false;
  const size_t end = text.find_first_not_of("+-0123456789", 1);
  return end == std::string_view::npos || Contains(",]}", text.substr(end, 1));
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
    if (run > 0 && StartsWithExponent(json.substr(at))) return true;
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

// A double prints with an exponent, or with at least one digit after its point. A round one of more
// than 15 digits has the exponent.
void JsonDecimals::EndNumber() {
  if (number_.empty()) return;
  const std::string number = std::exchange(number_, {});
  if (IsInteger(number)) return;
  const bool has_exponent = Contains(number, "e");
  if (!has_exponent && !FitsDouble(number)) return AddArgument(digits_, number);
  const size_t point = number.find('.');
  const bool is_long = point - (number[0] == '-' ? 1 : 0) > kSafeDigits;
  if (!has_exponent && (point == std::string::npos ||
                        (number.ends_with('0') && (point + 2 < number.size() || is_long))))
    return AddArgument(zeros_, number);
  if (!IsReadAsNearest(number)) AddArgument(doubles_, has_exponent ? number : number + "e0");
}

void JsonDecimals::AddArgument(std::string& arguments, const std::string& literal) const {
  if (std::ssize(arguments) > kMostDecimalBytes) return;
  std::string path = "$";
  for (const Level& level : path_)
    path += level.is_object ? fmt::format(".\"{}\"", level.key) : fmt::format("[{}]", level.index);
  arguments += fmt::format(",_utf8mb4{},{}", QuoteString(path), literal);
}

std::string JsonDecimals::Arguments(Bytes& room) const {
  std::string arguments = digits_;
  for (const std::string* more : {&doubles_, &zeros_}) {
    if (std::ssize(arguments) + std::ssize(*more) <= room) arguments += *more;
  }
  room -= std::ssize(arguments);
  return arguments;
}

}  // namespace headroom
