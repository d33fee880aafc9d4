#include "engine/load/plan/duplicates.h"

#include <algorithm>
#include <functional>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace headroom {
namespace {

bool IsListed(const std::vector<std::string>& columns, std::string_view name) {
  return std::ranges::any_of(columns, std::bind_front(EqualsIgnoringCase, name));
}

}  // namespace

DuplicateHandling DuplicateHandling::For(IfDuplicate choice, const TableName& table,
                                         const std::vector<std::string>& columns,
                                         const std::vector<std::vector<std::string>>& keys) {
  const auto key = std::ranges::find_if(keys, [&](const std::vector<std::string>& parts) {
    return std::ranges::all_of(parts,
                               [&](const std::string& part) { return IsListed(columns, part); });
  });
  if (key == keys.end()) {
    throw Error(Reason::kInvalidSpec,
                "ifDuplicate (--if-duplicate) cannot tell which rows {} has already, since the "
                "input fills no "
                "primary key of it and no unique key on NOT NULL columns; leave the table out, or "
                "import it under another name",
                table.Display());
  }
  if (choice == IfDuplicate::kSkip) return {choice, "INSERT IGNORE"};
  // A row that collides only on another unique key is another row, and must not be overwritten.
  // For that one the sum overflows, which is an error under every sql_mode.
  std::vector<std::string> assignments;
  assignments.reserve(columns.size());
  for (const std::string& name : columns) {
    assignments.push_back(fmt::format(
        fmt::runtime(IsListed(*key, name) ? "{0} = IF({1}({0} <> VALUES({0})), VALUES({0}), NULL)"
                                          : "{0} = VALUES({0})"),
        QuoteName(name), kOverflowingSum));
  }
  return {choice, "INSERT",
          fmt::format(" ON DUPLICATE KEY UPDATE {}", fmt::join(assignments, ", "))};
}

// An update that changes its row counts as two affected rows, or three with its history, and one
// that does not as none. The server counts duplicates only in a statement of several rows.
Duplicates DuplicateHandling::Count(int64_t rows, int64_t affected, int64_t duplicates) const {
  if (choice == IfDuplicate::kFail) return {};
  if (choice == IfDuplicate::kSkip) return {.skipped = rows - affected};
  const int64_t updated = rows == 1 ? affected / 2 : duplicates;
  return {.skipped = rows - affected + (keeps_history ? 2 : 1) * updated, .updated = updated};
}

}  // namespace headroom
