#include "engine/source/csv/bad_rows.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/base/row_values.h"
#include "engine/base/text.h"

namespace headroom::csv {

void AppendCell(std::string& cells, std::string_view text, bool continues) {
  if (cells.size() >= kLongestBadRow) return;
  if (continues) {
    cells.pop_back();
  } else {
    cells += cells.empty() ? "\"" : ",\"";
  }
  for (const char c : Abbreviate(text, kLongestBadRow)) cells.append(c == '"' ? 2 : 1, c);
  cells += '"';
}

void BadRows::Add(const BadRow& row) {
  lines_.push_back(row.line);
  if (listed_.size() < kMostListed) listed_.push_back({row.line, row.problem});
  if (count() >= allowed_ + static_cast<int64_t>(kMostListed)) Fail(std::nullopt, /*is_cut=*/true);
}

std::vector<int64_t> BadRows::SortedLines() const {
  std::vector<int64_t> lines = lines_;
  std::ranges::sort(lines);
  return lines;
}

std::vector<const BadRow*> BadRows::InOrder() const {
  std::vector<const BadRow*> rows;
  rows.reserve(listed_.size());
  for (const BadRow& row : listed_) rows.push_back(&row);
  std::ranges::stable_sort(rows, {}, &BadRow::line);
  return rows;
}

void BadRows::Log() const {
  for (const BadRow* row : InOrder()) spdlog::warn("{}", ShowRowValues(row->problem.what()));
}

void BadRows::RequireFew() const {
  if (count() > allowed_) Fail(std::nullopt, /*is_cut=*/false);
}

void BadRows::FailAt(const Error& last) const {
  if (listed_.empty() || count() <= allowed_) throw Error(last);
  Fail(last, /*is_cut=*/false);
}

void BadRows::Fail(const std::optional<Error>& last, bool is_cut) const {
  const std::vector<const BadRow*> rows = InOrder();
  const Error& first = rows.at(0)->problem;
  std::string message = first.what();
  if (rows.size() > 1) {
    Log();
    std::vector<std::string> lines;
    for (const int64_t line : SortedLines()) lines.push_back(std::to_string(line));
    message += fmt::format(". {}{} rows are bad, at the lines {}, and the log has the fault of {}",
                           is_cut ? "At least " : "", lines.size(), ListSome(lines, 20),
                           rows.size() < lines.size() ? fmt::format("{}", rows.size()) : "each");
  }
  if (last) {
    message += fmt::format(". The reading then stopped: {}", last->what());
  } else if (allowed_ == 0) {
    message += ". csv.maxRejects (--max-rejects) can set bad rows aside";
  } else {
    message += fmt::format(". That makes {}, and csv.maxRejects (--max-rejects) allows {}",
                           Count(count(), "bad row"), allowed_);
  }
  throw Error(first.reason(), "{}", message);
}

}  // namespace headroom::csv
