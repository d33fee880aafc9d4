#include "engine/source/csv/column_names.h"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>

#include "engine/source/csv/cell_reader.h"

namespace headroom::csv {
namespace {

constexpr size_t kLongestTitle = 1024;

bool IsAscii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string ExactKey(std::string_view name) { return ToLower(TrimCell(name)); }

std::string LooseKey(std::string_view name) {
  static const RE2 kGap(R"([\s\x{A0}_-]+)");
  std::string key = ExactKey(name);
  RE2::GlobalReplace(&key, kGap, "_");
  return key;
}

}  // namespace

// The names with letters outside ASCII, whose cases RE2 knows.
struct ColumnNames::CaseFolded {
  RE2::Set patterns{RE2::Quiet, RE2::ANCHOR_BOTH};
  std::vector<const TargetColumn*> columns;
};

ColumnNames::ColumnNames(const std::vector<TargetColumn>& table)
    : folded_(std::make_unique<CaseFolded>()) {
  for (const TargetColumn& column : table) by_key_.try_emplace(ExactKey(column.name), &column);
  for (const TargetColumn& column : table) {
    const std::string key = LooseKey(column.name);
    by_key_.try_emplace(key, &column);
    if (!IsAscii(key) && folded_->patterns.Add("(?i)" + RE2::QuoteMeta(key), nullptr) >= 0)
      folded_->columns.push_back(&column);
  }
  if (folded_->columns.empty() || !folded_->patterns.Compile()) folded_.reset();
}

ColumnNames::~ColumnNames() = default;

const TargetColumn* ColumnNames::Find(std::string_view title) const {
  if (title.size() > kLongestTitle) return nullptr;
  if (const auto found = by_key_.find(ExactKey(title)); found != by_key_.end())
    return found->second;
  const std::string key = LooseKey(title);
  if (const auto found = by_key_.find(key); found != by_key_.end()) return found->second;
  std::vector<int> matches;
  if (!folded_ || !folded_->patterns.Match(key, &matches) || matches.size() != 1) return nullptr;
  return folded_->columns[matches[0]];
}

}  // namespace headroom::csv
