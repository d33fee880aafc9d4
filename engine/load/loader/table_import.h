#pragma once

#include <algorithm>
#include <atomic>
#include <set>
#include <vector>

#include "engine/dumpfile/manifest.h"
#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/plan/table_record.h"
#include "engine/runtime/tracker.h"

namespace headroom {

// One table on its way into the target. The phases of an import run one after another, and in each
// a file belongs to one unit.
struct TableImport : TableRecord {
  // `run` and `dumped` must outlive it. The table is created unless the import is of `data_only`.
  TableImport(const ImportRun& run, const DumpedTable& dumped, const TableName& name,
              bool data_only, IfExists if_exists);

  // Returns the progress that moving a file's position to `rows` amounts to.
  Tracker::Advance CountUpTo(size_t file, int64_t rows);

  // Returns whether this attempt, or a rival in its place, has created the table.
  bool IsNew() const { return CreatesTable() && stage == TableStage::kLoading; }

  // Makes every later phase pass the table over.
  void Skip() {
    action = TableAction::kResume;
    stage = TableStage::kDone;
  }

  const DumpedTable& source;
  TableCheckpoint checkpoint;
  TableStage stage = TableStage::kCreating;
  bool transactional = true;

  bool begun = false;           // BeginNew() has begun its checkpoint in this attempt.
  bool loaded_at_once = false;  // It was loaded right after it was created.

  std::vector<std::string> dropped_columns;  // The server cannot hold them.
  std::vector<int64_t> counted_rows;         // The rows of each file that progress has counted.
  std::atomic<size_t> files_left = 0;
  // A shard leaves these files to other shards.
  std::set<size_t> other_shards_files;
  // Only one of the shards that load a table counts it as done.
  bool reports_done = true;
};

}  // namespace headroom
