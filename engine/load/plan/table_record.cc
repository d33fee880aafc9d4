#include "engine/load/plan/table_record.h"

#include <algorithm>

#include "engine/load/plan/derived_names.h"

namespace headroom {

void TableRecord::PlaceAt(SchemaObject final, IfExists if_exists) {
  load_name = if_exists == IfExists::kSwap && !final.kind ? ShadowOf(final.name) : final.name;
  destination = std::move(final);
}

const char* DryRunResultOf(const TableRecord& record) {
  if (record.IsSwapped() && record.action != TableAction::kResume) return kWouldSwap;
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
