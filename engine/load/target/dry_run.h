#pragma once

#include <deque>
#include <string>
#include <vector>

#include "engine/load/loader/table_import.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Gives the tracker a result for each table, for each of `others`, and for each trigger that would
// go with its table. Returns the summary.
std::string ReportDryRun(Attempt& attempt, ServerLink& link, const std::deque<TableImport>& tables,
                         std::vector<TableResult> others);
std::string ReportDryRun(Attempt& attempt, ServerLink& link, std::vector<TableResult> results,
                         const std::vector<TableName>& dropped_tables);

}  // namespace headroom
