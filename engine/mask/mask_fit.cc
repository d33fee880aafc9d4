#include "engine/mask/mask_fit.h"

#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/mask/masker.h"

namespace headroom {
namespace {

bool IsFreeText(const Column& column, const ColumnDemands& demands) {
  return column.kind == ValueKind::kText && demands.members.empty() && demands.type != "json";
}

bool IsFreeBytes(const ColumnDemands& demands) {
  return demands.type.ends_with("binary") || demands.type.ends_with("blob");
}

bool IsDate(const ColumnDemands& demands) {
  return demands.type.starts_with("date") || demands.type == "timestamp";
}

bool IsGeometry(const Column& column, const ColumnDemands& demands) {
  return column.kind == ValueKind::kBinary && column.large && !column.vector &&
         !IsFreeBytes(demands);
}

bool FitsInteger(int64_t number, const ColumnDemands& demands) {
  const std::map<std::string, unsigned> widths = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}};
  if (demands.is_unsigned && number < 0) return false;
  const auto width = widths.find(demands.type);
  if (width == widths.end()) return true;
  const int64_t limit = int64_t{1} << (width->second - (demands.is_unsigned ? 0 : 1));
  return number >= -limit && number < limit;
}

bool FitsNumber(const std::string& value, const ColumnDemands& demands) {
  std::string whole;
  std::string fraction;
  // A FLOAT with no length holds as many digits as this.
  constexpr size_t kRealDigits = 38;
  return RE2::FullMatch(value, R"(-?(?:0|([1-9]\d*))(?:\.(\d+))?)", &whole, &fraction) &&
         !(demands.is_unsigned && value.starts_with('-')) &&
         (demands.length == 0
              ? whole.size() <= kRealDigits
              : whole.size() <= demands.length - demands.scale && fraction.size() <= demands.scale);
}

bool FitsTime(const std::string& value, const ColumnDemands& demands) {
  const std::string time = R"((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)";
  if (demands.type == "time") return RE2::FullMatch(value, time);
  if (demands.type == "year")
    return RE2::FullMatch(value, R"(\d{4})") && value >= "1901" && value <= "2155";
  int year = 0;
  int month = 0;
  int day = 0;
  return RE2::FullMatch(
             value,
             R"((\d{4})-(\d\d)-(\d\d))" + (demands.type == "date" ? "" : "(?: " + time + ")?"),
             &year, &month, &day) &&
         (std::chrono::year(year) / month / day).ok() &&
         (demands.type != "timestamp" || (value > "1970-01-01 00:00:00" && value < "2038-01-19"));
}

bool FitsConstant(const std::string& value, const Column& column, const ColumnDemands& demands) {
  if (demands.type == "json") return nlohmann::json::accept(value);
  if (!demands.members.empty())
    return std::ranges::count(demands.members, value) > 0 ||
           (demands.type == "set" && value.empty());
  if (column.integer) {
    const std::optional<int64_t> number = ParseInteger(value);
    return number && FitsInteger(*number, demands);
  }
  if (column.bits) return value == "0" || value == "1";
  if (column.kind == ValueKind::kNumber || column.kind == ValueKind::kFloat)
    return FitsNumber(value, demands);
  if (column.kind == ValueKind::kTemporal) return FitsTime(value, demands);
  if (IsGeometry(column, demands))
    return demands.type == "geometry" ||
           ToLower(value).starts_with(demands.type == "geomcollection" ? "geometrycollection"
                                                                       : demands.type);
  return !column.vector && (!IsFreeBytes(demands) || value.size() <= column.max_bytes);
}

}  // namespace

uint32_t CapacityOf(const Column& column, const ColumnDemands& demands) {
  return column.large ? column.max_bytes / AsciiWidth(column.charset) : demands.length;
}

std::string WhyUnfit(const MaskRule& rule, const Column& column, const ColumnDemands& demands) {
  const bool is_text = IsFreeText(column, demands);
  bool fits = true;
  switch (rule.kind) {
    case MaskKind::kKeep:
    case MaskKind::kRefuse:
      return "";
    case MaskKind::kNull:
      return demands.nullable ? "" : "it is NOT NULL; use Constant";
    case MaskKind::kConstant:
      return FitsConstant(rule.value.value_or(""), column, demands)
                 ? ""
                 : fmt::format("its value is none of this {} column's", demands.type);
    case MaskKind::kHash:
      fits = is_text || IsFreeBytes(demands) || column.integer;
      break;
    case MaskKind::kEmail:
      if (is_text && CapacityOf(column, demands) <= kEmailDomain.size())
        return fmt::format("an address needs {} characters; use Hash", kEmailDomain.size() + 1);
      [[fallthrough]];
    case MaskKind::kName:
      fits = is_text;
      break;
    case MaskKind::kDigits:
      fits = is_text || (column.kind == ValueKind::kNumber && column.orderable);
      break;
    case MaskKind::kDateShift:
      fits = IsDate(demands);
      break;
  }
  return fits ? ""
              : fmt::format("it does not take the type {}; use Null or Constant", demands.type);
}

std::string WhyNotUnique(MaskKind kind, const Column& column, uint32_t length, bool is_prefix) {
  if (kind == MaskKind::kKeep || kind == MaskKind::kNull) return "";
  if (kind == MaskKind::kConstant || kind == MaskKind::kName)
    return "it is in a unique key, and its results repeat; use Hash";
  if (column.kind != ValueKind::kText && column.kind != ValueKind::kBinary) return "";
  if (!is_prefix && column.large && column.max_bytes > kMaskedBytes)
    return "it is in a unique key, and a mask reads only the first 64 KiB of a value; use Null";
  if (kind == MaskKind::kDigits)
    return is_prefix ? "a unique key has only a prefix of it; use Hash" : "";
  uint32_t needed = column.kind == ValueKind::kBinary ? kUniqueBytes : kUniqueCharacters;
  if (kind == MaskKind::kEmail) needed += static_cast<uint32_t>(kEmailDomain.size());
  if (length >= needed) return "";
  return fmt::format(
      "it is in a unique key, for which it needs a length of {} and has {}; use Digits", needed,
      length);
}

std::string ConstantQuery(const std::string& value, const Column& column,
                          const ColumnDemands& demands) {
  const std::string text = fmt::format("CONVERT({} USING utf8mb4)", QuoteBytes(value));
  if (column.bits) return fmt::format("SELECT x'0{}', TRUE", value);
  if (IsGeometry(column, demands))
    return fmt::format("SELECT ST_GeomFromText({}, {}), TRUE", text, demands.srid);
  if (column.kind == ValueKind::kSpelled)
    return fmt::format("SELECT CAST({} AS {}), TRUE", text, demands.type);
  if (column.kind != ValueKind::kText) return "";
  const std::string stored = fmt::format("CONVERT({} USING {})", text, column.charset);
  return fmt::format(
      "SELECT CAST({0} AS BINARY), HEX(CONVERT({0} USING utf8mb4)) = HEX({1}) AND {2}({0}) <= {3}",
      stored, text, demands.length == 0 ? "LENGTH" : "CHAR_LENGTH",
      demands.length == 0 ? column.max_bytes : demands.length);
}

}  // namespace headroom
