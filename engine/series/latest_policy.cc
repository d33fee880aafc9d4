#include "engine/series/latest_policy.h"

namespace headroom {

DumpCoverage DumpCoverage::Of(const Manifest& manifest, const TableFilter& selection) {
  DumpCoverage coverage{.filter = manifest.filter};
  if (manifest.consistency == Consistency::kNone && manifest.content != Content::kSchema)
    coverage.flaw = "it is not one snapshot";
  if (manifest.IsPartial())
    coverage.flaw = "it is partial: it lacks " + DescribeOmissions(manifest.omissions);
  for (const DumpedTable& table : manifest.tables) {
    if (!selection.Matches(table.name)) continue;
    coverage.tables.insert(table.name);
    // A masked dump is taken only by an import that asks for a copy.
    if (!table.where.empty() && !manifest.masked)
      coverage.flaw = "it has only some rows of " + table.name.Display();
  }
  return coverage;
}

std::optional<Lack> FindLack(const DumpCoverage& dump, const std::set<TableName>& known) {
  if (!dump.flaw.empty()) return Lack{dump.flaw};
  const TableFilter own(dump.filter.value_or(std::vector<std::string>()));
  for (const TableName& table : known) {
    if (dump.tables.contains(table) || (dump.filter && own.Matches(table))) continue;
    return Lack{"it lacks " + table.Display(), !dump.filter};
  }
  return std::nullopt;
}

}  // namespace headroom
