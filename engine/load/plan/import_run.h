#pragma once

#include <map>
#include <string>

#include "engine/load/plan/table_decision.h"
#include "engine/sql/syntax/quote.h"

namespace headroom {

// One dump, imported under one run ID.
struct ImportRun {
  std::string fingerprint;
  std::string run_id;
  std::string schema;  // The schema of the checkpoint tables.

  TableName TablesTable() const { return {schema, "import_tables"}; }
  TableName FilesTable() const { return {schema, "import_files"}; }
  TableName IndexesTable() const { return {schema, "import_indexes"}; }
  TableName RejectsTable() const { return {schema, "import_rejects"}; }
};

// Holds one checkpoint as it was read from the target.
struct StoredTable {
  int64_t PositionOf(size_t file) const {
    return positions.contains(file) ? positions.at(file) : 0;
  }

  TableStage stage = TableStage::kCreating;
  std::map<size_t, int64_t> positions;  // It leaves out the files that are at their start.
};

}  // namespace headroom
