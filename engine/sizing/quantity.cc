#include "engine/sizing/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "engine/base/text.h"

namespace headroom {
namespace {

__extension__ using Wide = unsigned __int128;

constexpr std::array<std::string_view, 7> kBinarySuffixes = {"",   "Ki", "Mi", "Gi",
                                                             "Ti", "Pi", "Ei"};
constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "",  "k",
                                                               "M", "G", "T", "P", "E"};
constexpr std::string_view kDigits = "0123456789";
constexpr Wide kLargest = std::numeric_limits<int64_t>::max();

struct Scale {
  int64_t binary = 0;  // Powers of two and of ten.
  int64_t decimal = 0;
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  if (const auto* at = std::ranges::find(kBinarySuffixes, suffix); at != kBinarySuffixes.end()) {
    return Scale{.binary = 10 * (at - kBinarySuffixes.begin())};
  }
  if (const auto* at = std::ranges::find(kDecimalSuffixes, suffix); at != kDecimalSuffixes.end()) {
    return Scale{.decimal = 3 * (at - kDecimalSuffixes.begin()) - 9};
  }
  if (suffix.front() != 'e' && suffix.front() != 'E') return std::nullopt;
  const auto exponent = ParseInteger(suffix.substr(suffix.substr(1).starts_with('+') ? 2 : 1));
  if (!exponent || *exponent < -100 || *exponent > 100) return std::nullopt;
  return Scale{.decimal = *exponent};
}

// Returns the quantity times 10^`decimal_shift`.
std::optional<int64_t> ParseScaled(std::string_view text, int decimal_shift) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of(".0123456789"));
  auto scale = ParseSuffix(text.substr(number.size()));
  if (!scale) return std::nullopt;

  std::string digits(number);
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    scale->decimal -= static_cast<int64_t>(digits.size() - point);
  }
  const auto mantissa = ParseInteger(digits);
  if (!mantissa) return std::nullopt;

  Wide value = static_cast<Wide>(*mantissa) << scale->binary;
  int64_t exponent = scale->decimal + decimal_shift;
  for (; exponent > 0 && value <= kLargest; --exponent) value *= 10;
  for (; exponent < 0; ++exponent) value = (value + 9) / 10;
  if (value > kLargest) return std::nullopt;
  return static_cast<int64_t>(value);
}

constexpr std::array<std::pair<char, int64_t>, 4> kTimeUnits = {
    {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}}};

}  // namespace

std::optional<Bytes> ParseBytes(std::string_view text) { return ParseScaled(text, 0); }

std::optional<int64_t> ParseMillicores(std::string_view text) { return ParseScaled(text, 3); }

std::string FormatQuantity(Bytes bytes) {
  size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0; bytes /= 1024) ++unit;
  return fmt::format("{}{}", bytes, kBinarySuffixes.at(unit));
}

std::string FormatSize(Bytes bytes) {
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  std::string number = fmt::format("{:.{}f}", value, value < 10 ? 1 : 0);
  if (number.ends_with(".0")) number.resize(number.size() - 2);
  return fmt::format("{} {}B", number, kBinarySuffixes.at(unit));
}

std::optional<std::chrono::seconds> ParseDuration(std::string_view text) {
  if (text.empty()) return std::nullopt;
  int64_t total = 0;
  for (const auto& [letter, seconds] : kTimeUnits) {
    const size_t end = text.find_first_not_of(kDigits);
    if (end == std::string_view::npos || text[end] != letter) continue;
    const auto number = ParseInteger(text.substr(0, end));
    if (!number || *number > 1'000'000) return std::nullopt;
    total += *number * seconds;
    text.remove_prefix(end + 1);
  }
  // Any more would overflow a clock that counts nanoseconds.
  if (!text.empty() || total > int64_t{50'000} * 86400) return std::nullopt;
  return std::chrono::seconds(total);
}

std::string FormatDuration(std::chrono::seconds duration) {
  std::string text;
  int64_t left = duration.count();
  for (const auto& [letter, seconds] : kTimeUnits) {
    if (left >= seconds) text += fmt::format("{}{}", left / seconds, letter);
    left %= seconds;
  }
  return text.empty() ? "0s" : text;
}

}  // namespace headroom
