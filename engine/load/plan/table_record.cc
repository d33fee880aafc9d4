#include "engine/load/plan/table_record.h"

#include <algorithm>

#include "engine/load/plan/definitions/derived_names.h"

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

Omission OmitForTakenName(const SchemaObject& trigger, const std::string& table,
                          IfExists if_exists) {
  if (ForLoadedTable(if_exists) != IfExists::kReplace)
    return trigger.Omitted(fmt::format("a trigger of {} has its name", table));
  throw Error(Reason::kUnsupportedSchema,
              "nothing was changed, because a trigger of {} has the name of {}; drop that trigger "
              "or its table",
              table, trigger.Display());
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
