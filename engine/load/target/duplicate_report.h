#pragma once

#include <string>
#include <vector>

#include "engine/load/target/statistics.h"

namespace headroom {

// Gives the tracker each table's counts of what `ifDuplicate` did, and returns a sentence with
// their sums. It returns "" if that is Fail.
std::string ReportDuplicates(Attempt& attempt, ServerLink& link,
                             const std::vector<LoadedTable>& tables);

}  // namespace headroom
