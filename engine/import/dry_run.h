#pragma once

#include <deque>
#include <string>
#include <vector>

#include "engine/import/table_import.h"
#include "engine/job/context.h"

namespace headroom {

// The values of TableResult::result in a dry run. The first three destroy something.
inline constexpr const char* kWouldReplace = "WouldReplace";
inline constexpr const char* kWouldTruncate = "WouldTruncate";
inline constexpr const char* kWouldDrop = "WouldDrop";
inline constexpr const char* kWouldCreate = "WouldCreate";
inline constexpr const char* kWouldLoad = "WouldLoad";
inline constexpr const char* kWouldKeep = "WouldKeep";

// Gives the tracker a result for each table, for each of `others`, and for each trigger that would
// go with its table. Returns the summary.
std::string ReportDryRun(JobContext& context, const std::deque<TableImport>& tables,
                         std::vector<TableResult> others);
std::string ReportDryRun(JobContext& context, std::vector<TableResult> results,
                         const std::vector<TableName>& dropped_tables);

}  // namespace headroom
