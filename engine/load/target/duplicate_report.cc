#include "engine/load/target/duplicate_report.h"

namespace headroom {
namespace {

std::string DescribeRows(int64_t rows, const Duplicates& duplicates) {
  return fmt::format("{} inserted, {} updated, {} skipped",
                     rows - duplicates.skipped - duplicates.updated, duplicates.updated,
                     duplicates.skipped);
}

}  // namespace

std::string ReportDuplicates(Attempt& attempt, ServerLink& link,
                             const std::vector<LoadedTable>& tables) {
  if (attempt.request().import.if_duplicate == IfDuplicate::kFail) return "";
  int64_t rows = 0;
  Duplicates all;
  for (const auto& [record, checkpoint] : tables) {
    const Duplicates own =
        checkpoint != nullptr ? checkpoint->ReadDuplicates(link.control()) : record->duplicates;
    attempt.tracker().AddResult(
        {record->destination.Display(), "Loaded", DescribeRows(record->size.rows, own)});
    rows += record->size.rows;
    all += own;
  }
  return "Rows: " + DescribeRows(rows, all);
}

}  // namespace headroom
