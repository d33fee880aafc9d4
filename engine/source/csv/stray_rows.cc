#include "engine/source/csv/stray_rows.h"

#include <algorithm>
#include <functional>

#include "engine/base/enum_names.h"
#include "engine/base/text.h"

namespace headroom::csv {
namespace {

// A colon, or a count in parentheses, may follow the word.
bool IsLabel(std::string_view text, std::span<const std::string_view> words) {
  if (text.empty() || static_cast<unsigned char>(text[0]) < 'A') return false;
  if (text.ends_with(':')) text.remove_suffix(1);
  if (text.ends_with(')')) text = text.substr(0, text.find(" ("));
  return std::ranges::any_of(words, std::bind_front(EqualsIgnoringCase, text));
}

}  // namespace

bool SpeaksOfTotals(std::string_view text) {
  static constexpr auto kWords =
      Spellings("total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt",
                "gesamtsumme", "gesamtergebnis", "total général", "total general", "totale",
                "totaal", "Итого", "合计", "总计", "合計");
  return IsLabel(text, kWords);
}

bool SpeaksOfStatistics(std::string_view text) {
  static constexpr auto kWords =
      Spellings("average", "avg", "mean", "median", "count", "min", "minimum", "max", "maximum");
  return IsLabel(text, kWords);
}

// Quotes after a byte-order mark are read as text.
void NoteTitle(std::span<const std::string> titles, std::string_view cell, bool loosely,
               std::vector<size_t>& repeated) {
  std::string_view text = TrimCell(cell);
  if (cell.starts_with("\uFEFF\"") && text.size() > 1) text = text.substr(1, text.size() - 2);
  for (size_t i = 0; i < titles.size(); ++i) {
    if (titles[i].size() == text.size() &&
        (loosely ? EqualsIgnoringCase(titles[i], text)
                 : i == repeated.size() && titles[i] == text) &&
        std::ranges::count(repeated, i) == 0)
      return repeated.push_back(i);
  }
}

// One or two dashes under a longer title may stand for a missing value.
bool Underlines(std::span<const Cell> header, std::span<const Cell> row) {
  bool has_line = false;
  return std::ranges::equal(
             header, row,
             [&](const Cell& title, const Cell& cell) {
               const std::string_view dashes = TrimCell(cell.text);
               has_line = has_line || dashes.size() > 1;
               return !cell.quoted && dashes.find_first_not_of('-') == std::string_view::npos &&
                      dashes.size() >= std::min<size_t>(TrimCell(title.text).size(), 3);
             }) &&
         has_line;
}

}  // namespace headroom::csv
