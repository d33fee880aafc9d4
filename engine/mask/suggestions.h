#pragma once

#include <span>
#include <vector>

#include "engine/mask/references.h"
#include "engine/mask/table_demands.h"

namespace headroom {

// Returns rules that spell out each column which `existing` has no rule for. A column that looks
// personal gets a mask that fits it, and one whose name and type tell nothing gets kRefuse.
std::vector<MaskRule> SuggestRules(std::span<const Table> tables,
                                   std::span<const TableDemands> demands,
                                   std::span<const Link> links,
                                   const std::vector<MaskRule>& existing);

}  // namespace headroom
