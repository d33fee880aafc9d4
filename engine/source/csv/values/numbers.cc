#include "engine/source/csv/values/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include "engine/base/error.h"
#include "engine/source/csv/values/cursor.h"

namespace headroom::csv {
namespace {

// Spreadsheets turn to exponents at this many digits, and save only those that they show.
constexpr int kAbridgedDigits = 12;

// Groups are of three digits. In India, those before the last are of two, and never after a point.
bool TakeWholePart(Cursor& cursor, std::string_view group_mark, std::string& digits) {
  digits = cursor.Digits();
  if (digits.empty() || digits.size() > 3 || digits[0] == '0') return true;
  const auto take_groups = [&](bool may_be_indian, auto accept_mark) {
    size_t last = 0;
    while (accept_mark()) {
      const std::string_view group = cursor.Digits();
      if (group.size() != 3 && (group.size() != 2 || last == 3 || !may_be_indian)) return size_t{1};
      digits += group;
      last = group.size();
    }
    return last;
  };
  size_t last = take_groups(group_mark != ".", [&] { return cursor.Accept(group_mark); });
  if (last == 0) last = take_groups(true, [&] { return cursor.AcceptAny({"'", "’"}); });
  if (last == 0) last = take_groups(true, [&] { return cursor.AcceptSpace(); });
  return last == 0 || last == 3;
}

bool TakeExponent(Cursor& cursor, int& exponent) {
  const bool negative = cursor.Accept("-");
  if (!negative) cursor.Accept("+");
  const std::string_view digits = cursor.Digits();
  if (digits.empty() || digits.size() > 4) return false;
  exponent += negative ? -ValueOf(digits) : ValueOf(digits);
  return true;
}

[[noreturn]] void OutOfRange(const TargetColumn& column) {
  throw Error(Reason::kRowRejected, "is outside the range of {}; correct it, or widen the column",
              column.declared);
}

int WholeDigits(const Number& number) {
  return static_cast<int>(number.digits.size()) + number.exponent;
}

std::string Plain(const Number& number) {
  if (number.digits.empty()) return "0";
  std::string text = number.digits;
  const int whole = WholeDigits(number);
  if (number.exponent >= 0) {
    text.append(number.exponent, '0');
  } else if (whole > 0) {
    text.insert(whole, ".");
  } else {
    text.insert(0, "0." + std::string(-whole, '0'));
  }
  return number.negative ? "-" + text : text;
}

template <typename Real>
std::string FitReal(const Number& number, const TargetColumn& column) {
  std::string text = fmt::format("{}{}e{}", number.negative ? "-" : "",
                                 number.digits.empty() ? "0" : number.digits, number.exponent);
  Real value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc())
    OutOfRange(column);
  // The server compares before it rounds, so the greatest value needs all its digits.
  return std::abs(value) == std::numeric_limits<Real>::max() ? fmt::to_string(double{value}) : text;
}

std::string FitWhole(const Number& number, const TargetColumn& column) {
  std::string text = Plain(number);
  const bool negative = text[0] == '-';
  uint64_t size = 0;
  if (std::from_chars(&text[negative ? 1 : 0], text.data() + text.size(), size).ec != std::errc())
    OutOfRange(column);
  if (column.type == Type::kYear) {
    // The server would take 24 for 2024, and 0 for 2000.
    if (size > 0 && size < 100)
      throw Error(Reason::kRowRejected, "could be in any century; write the year with four digits");
    if (negative || (size != 0 && (size < 1901 || size > 2155))) OutOfRange(column);
    return fmt::format("{:04}", size);
  }
  const int bits = column.is_unsigned ? column.digits : column.digits - 1;
  if (bits < 64 && (negative ? size - 1 : size) >> bits != 0) OutOfRange(column);
  if (column.type != Type::kBit) return text;
  std::string bytes;
  for (int shift = (bits - 1) / 8 * 8; shift >= 0; shift -= 8)
    bytes += static_cast<char>(size >> shift);
  return bytes;
}

}  // namespace

std::optional<Number> ParseNumber(std::string_view text, DecimalMark mark) {
  const bool point = mark == DecimalMark::kPoint;
  Cursor cursor(text);
  Number number;
  const bool bracketed = cursor.Accept("(");
  number.negative = bracketed || cursor.AcceptAny({"-", "−"});
  const bool has_sign = number.negative || cursor.Accept("+");

  if (!TakeWholePart(cursor, point ? "," : ".", number.digits)) return std::nullopt;
  if (cursor.Accept(point ? "." : ",")) {
    const std::string_view fraction = cursor.Digits();
    number.digits += fraction;
    number.exponent = -static_cast<int>(fraction.size());
  }
  if (number.digits.empty()) return std::nullopt;
  if (cursor.AcceptAny({"e", "E"}) && !TakeExponent(cursor, number.exponent)) return std::nullopt;
  if (bracketed && !cursor.Accept(")")) return std::nullopt;
  if (!has_sign) number.negative = cursor.Accept("-");
  if (!cursor.empty()) return std::nullopt;

  number.digits.erase(0, number.digits.find_first_not_of('0'));
  if (number.digits.empty()) return Number{.negative = number.negative};
  number.abridged = number.exponent > 0 && WholeDigits(number) >= kAbridgedDigits;
  for (; number.digits.back() == '0'; ++number.exponent) number.digits.pop_back();
  return number;
}

std::string FitNumber(const Number& number, const TargetColumn& column) {
  if (column.is_unsigned && number.negative && !number.digits.empty()) OutOfRange(column);
  if (column.type == Type::kFloat) return FitReal<float>(number, column);
  if (column.type == Type::kDouble) return FitReal<double>(number, column);
  if (-number.exponent > column.scale) {
    throw Error(Reason::kRowRejected,
                "has more decimals than {} keeps; round it, or change the column, or set "
                "csv.decimalMark (--decimal-mark) if the mark groups thousands",
                column.declared);
  }
  if (number.abridged) {
    throw Error(Reason::kRowRejected,
                "is how a spreadsheet shortens a long number, which loses digits; format the "
                "column there as text or as a plain number, and save it again");
  }
  if (column.type != Type::kDecimal) return FitWhole(number, column);
  if (WholeDigits(number) > column.digits - column.scale) OutOfRange(column);
  return Plain(number);
}

// Ten bits hold three digits.
bool FitsAsItIs(std::string_view text, const TargetColumn& column) {
  return column.type == Type::kInteger && !text.empty() && text[0] != '0' &&
         std::ssize(text) <= (column.digits - 1) * 3 / 10 &&
         std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace headroom::csv
