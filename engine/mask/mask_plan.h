#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/mask/references.h"
#include "engine/mask/table_demands.h"

namespace headroom {

// A query over a table's rows. If it finds any, the masks must not be applied.
struct MaskProbe {
  std::string query;
  std::string problem;
  Bytes where_cost = 0;  // That of the table.
};

// These ask the server.
struct MaskLookups {
  std::function<TableDemands(const Table&)> demands_of;
  // Returns the first row's fields, or none if the server refuses the query.
  std::function<std::vector<std::string>(const std::string& query)> first_row;
  bool latin1_is_bytes = false;
};

// Gives the tables their masks, and returns what remains to be asked of their rows. Throws
// kInvalidSpec, naming the columns, unless each has a rule whose results the table will take.
std::vector<MaskProbe> PlanMasks(const std::vector<MaskRule>& rules, std::span<Table> tables,
                                 std::span<const Link> links, const MaskLookups& lookups);

}  // namespace headroom
