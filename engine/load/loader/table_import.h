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
              bool data_only);

  // The progress that moving a file's position to `rows` amounts to.
  Tracker::Advance CountUpTo(size_t file, int64_t rows);

  // What loading that many of its bytes at once takes for its FULLTEXT indexes.
  Bytes FulltextCostOf(Bytes bytes) const {
    return FulltextCost(bytes * (shape.fulltext_bytes / std::max<Bytes>(size.bytes, 1)));
  }
  // Orders tables by what they may cost the server, in any phase.
  Bytes Weight() const { return OpenCost(shape) + shape.fulltext_bytes + size.bytes / 8; }
  // This attempt has created it, or a rival has in its place.
  bool IsNew() const { return CreatesTable() && stage == TableStage::kLoading; }

  // From now on every phase passes it over.
  void Skip() {
    action = TableAction::kResume;
    stage = TableStage::kDone;
  }

  const DumpedTable& source;
  TableCheckpoint checkpoint;
  TableStage stage = TableStage::kCreating;
  TableShape shape;  // Known once it has been checked.
  bool transactional = true;

  bool begun = false;           // By BeginNew(), in this attempt.
  bool loaded_at_once = false;  // Right after it was created.

  bool lacks_indexes = false;                // They are deferred.
  std::vector<std::string> dropped_columns;  // The server cannot hold them.
  std::vector<int64_t> counted_rows;         // By file.
  std::atomic<size_t> files_left = 0;
  // A shard leaves these files to other shards.
  std::set<size_t> other_shards_files;
  // Of the shards that load a table, only one counts it as done.
  bool reports_done = true;
};

}  // namespace headroom
