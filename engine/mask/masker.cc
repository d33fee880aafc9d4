#include "engine/mask/masker.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>

#include "engine/base/text.h"

namespace headroom {
namespace {

// Tweaks keep the cycles of integers and of years apart.
constexpr uint64_t kNegativeTweak = uint64_t{1} << 63U;
constexpr uint64_t kDateTweak = 0xDA7E'0000'0000'0000;

// The numbers from `first` through `last`.
struct Band {
  uint64_t first;
  uint64_t last;

  // Keeps the part on the side of `number`, where a new band begins at `edge`.
  void CutAt(uint64_t edge, uint64_t number) {
    if (edge <= number) {
      first = std::max(first, edge);
    } else {
      last = std::min(last, edge - 1);
    }
  }
};

// Returns the magnitudes that have as many digits as this one, and fit the same types.
Band BandOf(uint64_t magnitude, bool is_negative) {
  Band band{0, UINT64_MAX};
  uint64_t power = 1;
  for (int digits = 1; digits <= 20; ++digits, power *= 10) band.CutAt(power, magnitude);
  for (const unsigned bits : {7U, 8U, 15U, 16U, 23U, 24U, 31U, 32U, 63U})
    band.CutAt((uint64_t{1} << bits) + (is_negative ? 1 : 0), magnitude);
  return band;
}

// Returns how many characters are of this one's class, or 0 for one that stays.
uint64_t RadixOf(char c) {
  if (c >= '0' && c <= '9') return 10;
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ? 26 : 0;
}

char ZeroOf(char c) {
  if (c >= 'a') return 'a';
  return c >= 'A' ? 'A' : '0';
}

}  // namespace

uint32_t AsciiWidth(std::string_view charset) {
  if (charset == "utf32") return 4;
  return charset == "ucs2" || charset.starts_with("utf16") ? 2 : 1;
}

std::string_view Masker::Mask(const Column& column, const ColumnMask& mask,
                              std::string_view value) {
  result_.clear();
  value = value.substr(0, kMaskedBytes);
  if (value.empty()) return result_;
  if (column.kind == ValueKind::kTemporal) {
    MaskDate(value);
  } else if (column.kind == ValueKind::kNumber) {
    column.integer ? MaskInteger(value) : MaskDecimal(value);
  } else if (mask.kind == MaskKind::kEmail) {
    MaskEmail(value, mask.length);
  } else if (mask.kind == MaskKind::kName) {
    MaskName(value);
  } else if (mask.kind == MaskKind::kDigits) {
    // Any other character counts as a letter, since it must not stay.
    for (const char c : value) {
      const auto byte = static_cast<uint8_t>(c);
      if (byte < 0x80 || byte >= 0xC0 || result_.empty()) result_ += byte < 0x80 ? c : 'x';
    }
    PermuteCharacters();
  } else if (const KeyedHash::Digest digest = hash_.Of(value); column.kind == ValueKind::kBinary) {
    result_.assign(digest.begin(), digest.end());
  } else {
    AppendBase32(digest, 25);
  }
  if (column.kind != ValueKind::kText && column.kind != ValueKind::kBinary) return result_;
  result_.resize(std::min<size_t>(result_.size(), mask.length));
  Widen(mask.charset);
  return result_;
}

void Masker::AppendSyllables(uint64_t seed) {
  constexpr std::string_view kConsonants = "bdfghjklmnprstvz";
  constexpr std::string_view kVowels = "aeiou";
  const auto append = [&](std::string_view letters) {
    result_ += letters[seed % letters.size()];
    seed /= letters.size();
  };
  const bool is_long = seed % 3 != 0;
  seed /= 3;
  for (int syllables = is_long ? 3 : 2; syllables > 0; --syllables) {
    append(kConsonants);
    append(kVowels);
  }
  if (!is_long || seed % 2 == 0) append("lnrst");
}

// It has one letter case, so that no collation takes two results for one.
void Masker::AppendBase32(const KeyedHash::Digest& digest, size_t characters) {
  constexpr std::string_view kAlphabet = "abcdefghijklmnopqrstuvwxyz234567";
  for (size_t bit = 0; bit < 5 * characters; bit += 5) {
    const unsigned pair = digest[bit / 8] | unsigned{digest[(bit / 8 + 1) % digest.size()]} << 8U;
    result_ += kAlphabet[pair >> (bit % 8) & 31U];
  }
}

void Masker::MaskInteger(std::string_view value) {
  const bool is_negative = value.starts_with('-');
  uint64_t magnitude = 0;
  std::from_chars(value.data() + (is_negative ? 1 : 0), value.data() + value.size(), magnitude);
  const auto [first, last] = BandOf(magnitude, is_negative);
  const uint64_t next =
      hash_.Next(magnitude - first, last - first + 1, first ^ (is_negative ? kNegativeTweak : 0));
  result_ = fmt::format("{}{}", is_negative ? "-" : "", first + next);
}

// The first digit that is not 0 stays in its place, so that the result is spelt as the server
// would.
void Masker::MaskDecimal(std::string_view value) {
  const size_t first = std::min(value.find_first_of("123456789"), value.size());
  result_ = value.substr(first);
  if (!result_.empty()) {
    do PermuteCharacters();
    while (result_.front() == '0');
  }
  result_.insert(0, value.substr(0, first));
}

// The year stays, and with it most ages and any partition by year.
void Masker::MaskDate(std::string_view value) {
  using std::chrono::days, std::chrono::sys_days, std::chrono::year;
  using std::chrono::February, std::chrono::January;
  const auto part = [&](size_t at, size_t size) {
    return static_cast<int>(
        ParseInteger(value.substr(std::min(at, value.size()), size)).value_or(0));
  };
  const std::chrono::year_month_day date = year(part(0, 4)) / part(5, 2) / part(8, 2);
  result_ = value;
  // A server takes the year 0 for no leap year.
  if (!date.ok() || date.year() == year(0)) return;
  const auto number_of = [](sys_days day) {
    return static_cast<uint64_t>((day - sys_days(year(0) / January / 1)).count());
  };
  const uint64_t number = number_of(date);
  Band band{number_of(date.year() / January / 1), number_of(date.year() / 12 / 31)};
  // A TIMESTAMP holds only a part of these days.
  for (const auto edge :
       {year(1970) / January / 1, year(2038) / January / 19, year(2106) / February / 7}) {
    band.CutAt(number_of(edge), number);
    band.CutAt(number_of(edge) + 1, number);
  }
  const uint64_t next = band.first + hash_.Next(number - band.first, band.last - band.first + 1,
                                                kDateTweak + band.first);
  const std::chrono::year_month_day shifted = sys_days(year(0) / January / 1) + days(next);
  result_.replace(5, 5,
                  fmt::format("{:02}-{:02}", unsigned{shifted.month()}, unsigned{shifted.day()}));
}

void Masker::MaskEmail(std::string_view value, size_t length) {
  const KeyedHash::Digest digest = hash_.Of(value);
  const size_t room = length - kEmailDomain.size();
  AppendSyllables(digest[13] | unsigned{digest[14]} << 8U | unsigned{digest[15]} << 16U);
  result_ += '.';
  if (result_.size() + kUniqueCharacters > room) result_.clear();
  AppendBase32(digest, std::min<size_t>(room, kUniqueCharacters));
  result_ += kEmailDomain;
}

// Each word has its own result, so that a full name agrees with its parts.
void Masker::MaskName(std::string_view value) {
  for (int words = 0; words < 3 && !(value = Trim(value)).empty(); ++words) {
    const std::string_view word = value.substr(0, value.find_first_of(" \t\r\n"));
    value.remove_prefix(word.size());
    if (words > 0) result_ += ' ';
    const size_t first = result_.size();
    AppendSyllables(hash_.NumberOf(ToLower(word)));
    result_[first] = static_cast<char>(result_[first] - 'a' + 'A');
  }
}

// Permutes the digits and letters of the result, as many at a time as fit one number. Their case
// and the other characters have no say, so that values which a collation tells apart stay apart.
void Masker::PermuteCharacters() {
  constexpr uint64_t kMostCounted = uint64_t{1} << 58U;
  uint64_t tweak = 0;
  for (size_t begin = 0, end = 0; begin < result_.size(); begin = end) {
    uint64_t number = 0;
    uint64_t count = 1;
    room_ = std::to_string(tweak);
    for (; end < result_.size() && count < kMostCounted; ++end) {
      const uint64_t radix = RadixOf(result_[end]);
      if (radix == 0) continue;
      number = number * radix + (result_[end] - ZeroOf(result_[end]));
      count *= radix;
      room_ += radix == 10 ? '#' : 'a';
    }
    tweak = hash_.NumberOf(room_);
    uint64_t next = hash_.Next(number, count, tweak);
    tweak ^= number;
    for (size_t at = end; at-- > begin;) {
      const uint64_t radix = RadixOf(result_[at]);
      if (radix == 0) continue;
      result_[at] = static_cast<char>(ZeroOf(result_[at]) + next % radix);
      next /= radix;
    }
  }
}

void Masker::Widen(std::string_view charset) {
  const size_t width = AsciiWidth(charset);
  if (width == 1) return;
  room_.assign(width * result_.size(), '\0');
  for (size_t i = 0; i < result_.size(); ++i)
    room_[i * width + (charset == "utf16le" ? 0 : width - 1)] = result_[i];
  result_.swap(room_);
}

}  // namespace headroom
