#pragma once

#include <string>
#include <vector>

#include "engine/load/loader/table_import.h"
#include "engine/runtime/tracker.h"

namespace headroom {

// Returns what the import would do to the table.
TableResult DryRunRowOf(const TableImport& table);

// Gives the tracker the results, and returns the summary.
std::string ReportDryRun(Tracker& tracker, std::vector<TableResult> results);

}  // namespace headroom
