#include "engine/source/csv/values/value_reader.h"

#include <algorithm>
#include <functional>

#include "engine/source/csv/values/dates.h"
#include "engine/source/csv/values/numbers.h"

namespace headroom::csv {
namespace {

bool SpellsNull(std::string_view text) { return text == "NULL" || text == "\\N"; }

std::optional<size_t> FindMember(const TargetColumn& column, std::string_view text) {
  const auto& members = column.members;
  auto found = std::ranges::find(members, text);
  if (found == members.end())
    found = std::ranges::find_if(members, std::bind_front(EqualsIgnoringCase, text));
  if (found == members.end()) return std::nullopt;
  return found - members.begin();
}

// Returns whether "" is one of the column's values.
bool HoldsEmpty(const TargetColumn& column) {
  return column.type == Type::kText || column.type == Type::kSet ||
         (column.type == Type::kEnum && FindMember(column, ""));
}

// The server would take a number for the member at that place, without a warning.
std::string ReadMembers(std::string_view text, const TargetColumn& column) {
  std::vector<size_t> chosen;
  for (size_t start = 0, end = 0; end < text.size(); start = end + 1) {
    end = column.type == Type::kSet ? std::min(text.find(',', start), text.size()) : text.size();
    const std::string_view part = text.substr(start, end - start);
    std::optional<size_t> member = FindMember(column, part);
    if (!member) member = FindMember(column, TrimCell(part));
    if (member) {
      chosen.push_back(*member);
      continue;
    }
    // The catalog shows a ? for each character past U+FFFF, so only the server can tell.
    if (std::ranges::any_of(part, [](unsigned char c) { return c >= 0xF0; }))
      return std::string(text);
    throw Error(Reason::kRowRejected, "is not in {}; correct it, or add it to the column",
                column.declared);
  }
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  std::string value;
  for (const size_t member : chosen)
    value += (member == chosen.front() ? "" : ",") + column.members[member];
  return value;
}

std::optional<Number> ParseTruth(std::string_view text) {
  const std::string word = ToLower(text);
  if (word == "true" || word == "yes" || word == "t" || word == "y") return Number{.digits = "1"};
  if (word == "false" || word == "no" || word == "f" || word == "n") return Number{};
  return std::nullopt;
}

void RequireNoBits(std::string_view text) {
  if (!text.starts_with('0') || text.find_first_not_of("01") != std::string_view::npos ||
      text.find('1') >= text.size() - 1)
    return;
  throw Error(Reason::kRowRejected,
              "could be bits or a decimal number; write the column's values as decimal numbers, "
              "without zeros in front");
}

[[noreturn]] void NotA(std::string_view what) {
  throw Error(Reason::kRowRejected,
              "is not {}; correct it, or set csv.nullText (--null-text) if it stands for NULL",
              what);
}

[[noreturn]] void NotADate(std::string_view text, const std::optional<DateOrder>& order) {
  const std::string_view whole = text.substr(0, text.find_first_of(".,"));
  if (whole.size() == 5 && ParseInteger(whole)) {
    throw Error(Reason::kRowRejected,
                "is a spreadsheet's count of days, not a date; format the column there as dates, "
                "and save it again");
  }
  if (Contains(text, ":") && !order) NotA("a date and a time, such as 2024-01-31 14:30:00");
  NotA(order ? fmt::format("a date in the order {} of csv.dateOrder (--date-order)", NameOf(*order))
             : "a date of the calendar, such as 2024-01-31");
}

}  // namespace

ValueReader::ValueReader(const std::vector<TargetColumn>& columns, const CsvOptions& options,
                         bool comma_separated, const Conventions& conventions, Findings& findings)
    : columns_(columns),
      options_(options),
      comma_separated_(comma_separated),
      conventions_(conventions),
      findings_(findings) {
  findings = {.votes = std::vector<Votes>(columns.size())};
}

std::optional<std::string_view> ValueReader::Read(const Cell& cell, size_t column) {
  const std::optional<std::string_view> value = ReadValue(cell, column);
  if (!columns_[column].auto_increment) return value;
  if (value && findings_.has_empty_id) {
    const int64_t id = ParseInteger(*value).value_or(std::numeric_limits<int64_t>::max());
    if (id > findings_.id_after_empty.id) findings_.id_after_empty = {{cell.line, cell.text}, id};
  }
  findings_.has_empty_id = findings_.has_empty_id || !value;
  return value;
}

std::optional<std::string_view> ValueReader::ReadValue(const Cell& cell, size_t column) {
  const TargetColumn& target = columns_[column];
  if (!cell.quoted) findings_.bare_cell = true;
  if (cell.text.size() >= kCellPiece) {
    if (target.IsStreamed()) return cell.text;
    throw Error(Reason::kRowRejected, "is longer than the limit of {} KiB for {}{}",
                kCellPiece / kKiB, target.declared,
                cell.quoted ? "; look for an unclosed quote" : "");
  }
  if (IsNull(cell, target)) {
    if (target.nullable || target.auto_increment) return std::nullopt;
    throw Error(
        Reason::kRowRejected,
        "has no value, and the column is NOT NULL; fill it in, or let the column take NULL");
  }
  const std::string_view text = TrimCell(cell.text);
  if (target.type == Type::kText) {
    if (!cell.quoted && text.size() != cell.text.size())
      findings_.spaced.Note(cell.line, cell.text);
    return cell.text;
  }
  if (target.type == Type::kOpaque || FitsAsItIs(text, target)) return text;
  if (target.type == Type::kEnum || target.type == Type::kSet) {
    value_ = text.empty() ? "" : ReadMembers(cell.text, target);
  } else if (target.IsNumber()) {
    value_ = ReadNumber(text, cell.line, column);
  } else if (target.type != Type::kTime) {
    value_ = ReadMoment(text, cell.line, column);
  } else if (const std::optional<Clock> clock = ParseClock(text)) {
    value_ = FitClock(*clock, target);
  } else {
    NotA("a time, such as 14:30:00");
  }
  return value_;
}

bool ValueReader::IsNull(const Cell& cell, const TargetColumn& column) {
  if (cell.null) return true;
  if (HoldsEmpty(column)) return IsNullText(cell, column);
  const std::string_view text = TrimCell(cell.text);
  if (text.empty()) return true;
  if (column.type == Type::kEnum && FindMember(column, text)) return IsNullText(cell, column);
  // In JSON, null is a value.
  return text == options_.null_text || SpellsNull(text) ||
         (column.type != Type::kOpaque && text == "null");
}

// Decides for a cell that would also be a value as it stands.
bool ValueReader::IsNullText(const Cell& cell, const TargetColumn& column) {
  const std::string& text = cell.text;
  if (text.empty()) {
    if (!column.nullable) return false;
    if (options_.empty_cells) return options_.empty_cells == EmptyCells::kAsNull;
    // A file that has a spelling for NULL means what it says.
    if (options_.backslash_escapes || !options_.null_text.value_or("").empty()) return false;
  } else if (options_.null_text ? text != *options_.null_text
                                : !column.nullable || !SpellsNull(text)) {
    return false;
  }
  if (cell.quoted) findings_.quotes_mattered = true;
  if (cell.quoted && !conventions_.quotes_everything) return false;
  if (text.empty()) findings_.empty_as_null.Note(cell.line, text);
  if (text.empty() || options_.null_text) return true;
  if (options_.backslash_escapes && text != "NULL") return false;  // It was written \\N.
  throw Error(
      Reason::kUnsupportedDump,
      "could be text or stand for NULL; set csv.nullText (--null-text) to '{}' for NULL, or "
      "to '' for text{}",
      text,
      text == "NULL" ? ""
                     : ", or csv.backslashEscapes (--backslash-escapes) if MySQL wrote the "
                       "file");
}

template <typename Value>
const Value* ValueReader::Choose(const std::array<std::optional<Value>, 2>& readings,
                                 std::string_view text, int64_t line, size_t column) {
  Votes& votes = findings_.votes[column];
  std::optional<Way> way = readings[kPointOrDay] ? kPointOrDay : kCommaOrMonth;
  if (!readings[0] || !readings[1]) {
    votes.proofs.at(*way).Note(line, text);
  } else if (readings[0] != readings[1]) {
    votes.doubt.Note(line, text);
    way = conventions_.ways.empty() ? std::nullopt : conventions_.ways[column];
  }
  if (!way) return nullptr;
  const std::optional<Value>& chosen = readings.at(*way);
  return chosen ? &*chosen : nullptr;
}

std::string ValueReader::ReadNumber(std::string_view text, int64_t line, size_t column) {
  const TargetColumn& target = columns_[column];
  const std::optional<DecimalMark>& mark = options_.decimal_mark;
  if (target.type == Type::kBit) RequireNoBits(text);
  if (mark || text.find_first_of(".,") == std::string_view::npos) {
    std::optional<Number> number = ParseNumber(text, mark.value_or(DecimalMark::kPoint));
    const bool is_flag = (target.type == Type::kInteger || target.type == Type::kBit) &&
                         (target.digits <= 8 || text.size() > 1);
    if (!number && is_flag) number = ParseTruth(text);
    if (number) return FitNumber(*number, target);
    NotA(mark ? fmt::format("a number with the {} of csv.decimalMark (--decimal-mark)",
                            ToLower(NameOf(*mark)))
              : "a number");
  }
  const std::array readings{ParseNumber(text, DecimalMark::kPoint),
                            ParseNumber(text, DecimalMark::kComma)};
  if (!readings[0] && !readings[1]) NotA("a number");
  if (const Number* number = Choose(readings, text, line, column))
    return FitNumber(*number, target);

  // Where commas separate cells, a point is a decimal point. Elsewhere, a column of whole numbers
  // is meant to hold whole numbers.
  const Way as_decimal = Contains(text, ".") ? kPointOrDay : kCommaOrMonth;
  std::array<bool, 2>& hints = findings_.votes[column].hints;
  if (as_decimal == kPointOrDay && comma_separated_) {
    hints[kPointOrDay] = true;
  } else if (target.type == Type::kInteger &&
             readings.at(as_decimal).value_or(Number{}).exponent < 0) {
    hints.at(1 - as_decimal) = true;
  }
  return "";
}

std::string ValueReader::ReadMoment(std::string_view text, int64_t line, size_t column) {
  const TargetColumn& target = columns_[column];
  const std::optional<DateOrder>& order = options_.date_order;
  std::optional<Moment> moment;
  if (order || text.find_first_not_of("0123456789") >= 4) {
    moment = ParseMoment(text, order.value_or(DateOrder::kYmd));
  } else {
    const std::array readings{ParseMoment(text, DateOrder::kDmy),
                              ParseMoment(text, DateOrder::kMdy)};
    moment = readings[0] ? readings[0] : readings[1];
    if (!moment) moment = ParseMoment(text, DateOrder::kYmd);
    if (moment && moment->short_year) {
      throw Error(Reason::kUnsupportedDump,
                  "has a year of two digits; save it with four, or set csv.dateOrder "
                  "(--date-order) to DMY, MDY or YMD, which also reads such years as 1970 to 2069");
    }
    if (const Moment* chosen = moment ? Choose(readings, text, line, column) : nullptr) {
      moment = *chosen;
    } else if (moment && Contains(text.substr(0, 3), ".")) {
      findings_.votes[column].hints[kPointOrDay] = true;  // No country writes 12.31.2024.
    }
  }
  if (!moment) NotADate(text, order);
  if (target.type == Type::kTimestamp && moment->month > 0)
    (moment->zone ? findings_.zoned : findings_.unzoned).Note(line, text);
  return FitMoment(*moment, target);
}

}  // namespace headroom::csv
