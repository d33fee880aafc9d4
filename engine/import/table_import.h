#pragma once

#include <algorithm>
#include <atomic>
#include <set>
#include <vector>

#include "engine/import/checkpoint.h"
#include "engine/job/tracker.h"

namespace headroom {

// One table on its way into the target. The phases of an import run one after another, and in each
// a file belongs to one unit.
struct TableImport {
  explicit TableImport(TableCheckpoint table_checkpoint)
      : checkpoint(std::move(table_checkpoint)), counted_rows(checkpoint.source().files.size()) {}

  // The progress that moving a file's position to `rows` amounts to.
  Tracker::Advance CountUpTo(size_t file, int64_t rows);

  TableSize Size() const { return {checkpoint.source().Rows(), checkpoint.source().DataBytes()}; }
  // What loading that many of its bytes at once takes for its FULLTEXT indexes.
  Bytes FulltextCostOf(Bytes bytes) const {
    return FulltextCost(bytes * (shape.fulltext_bytes / std::max<Bytes>(Size().bytes, 1)));
  }
  // Orders tables by what they may cost the server, in any phase.
  Bytes Weight() const { return OpenCost(shape) + shape.fulltext_bytes + Size().bytes / 8; }
  // This attempt has created it, or a rival has in its place.
  bool IsNew() const {
    return (action == TableAction::kCreate || action == TableAction::kReplace) &&
           stage == TableStage::kLoading;
  }

  // From now on every phase passes it over.
  void Skip() {
    action = TableAction::kResume;
    stage = TableStage::kDone;
  }

  TableCheckpoint checkpoint;
  TableAction action = TableAction::kCreate;
  TableStage stage = TableStage::kCreating;
  TableShape shape;  // Known once it has been checked.
  bool transactional = true;
  bool data_only = false;
  bool begun = false;           // By BeginNew(), in this attempt.
  bool loaded_at_once = false;  // Right after it was created.
  bool analyzed = false;
  bool lacks_indexes = false;                // They are deferred.
  std::vector<std::string> dropped_columns;  // The server cannot hold them.
  std::vector<int64_t> counted_rows;         // By file.
  std::atomic<size_t> files_left = 0;
  // In a shard: the files that are not its own, and whether it is the one to report the table done.
  std::set<size_t> elsewhere;
  bool counts = true;
};

// What creating and analyzing a table count for, beside its bytes.
inline constexpr int64_t kWorkPerTable = 64 * kKiB;

}  // namespace headroom
