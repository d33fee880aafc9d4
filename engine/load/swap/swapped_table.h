#pragma once

#include <string>
#include <vector>

#include "engine/load/plan/table_record.h"

namespace headroom {

// One table of a swap.
struct SwappedTable {
  TableRecord* record;
  TableName source;
  std::vector<int64_t> positions;
  TableName old;         // The live table takes this name.
  bool has_old = false;  // There is a live table to take it, or one has.

  const TableName& name() const { return record->destination.name; }
  const TableName& shadow() const { return record->load_name; }
};

}  // namespace headroom
