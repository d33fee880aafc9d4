#include "engine/load/plan/table_record.h"

#include <algorithm>

namespace headroom {

const char* DryRunResultOf(const TableRecord& record) {
  if (record.action == TableAction::kCreate) return kWouldCreate;
  if (record.action == TableAction::kReplace) return kWouldReplace;
  if (record.action == TableAction::kTruncate) return kWouldTruncate;
  return record.action == TableAction::kResume ? kWouldKeep : kWouldLoad;
}

std::string NameIsTakenOn(const std::string& table) {
  return fmt::format("a trigger of {} has its name", table);
}

std::vector<std::string> PhrasesFor(const std::vector<Omission>& omissions) {
  std::vector<std::string> phrases;
  phrases.reserve(omissions.size());
  for (const auto& [kind, name, why] : omissions) {
    phrases.push_back(kind == kOmittedPart ? fmt::format("{} of {}", why, name)
                                           : fmt::format("the {} {}: {}", kind, name, why));
  }
  std::ranges::sort(phrases);
  return phrases;
}

}  // namespace headroom
