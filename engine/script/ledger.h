#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "engine/import/import_worker.h"
#include "engine/script/target.h"

namespace headroom {

// The places of a file's own checkpoint, which stand where a table's files would. The fates of its
// things follow them. docs/recovery.md describes them.
enum LedgerSlot : size_t { kPositionSlot, kWitnessSlot, kStepsSlot, kFirstFateSlot };

// A hash that fits a slot.
int64_t NumberFrom(std::string_view text);

// The checkpoints of one SQL file's import: the file's, and one for each table, by which imports of
// other dumps tell it that they have taken the table over.
class Ledger {
 public:
  Ledger(JobContext& context, Outline& outline, ImportRun run, int64_t steps);

  // Gives the entries the fates that an earlier attempt gave them. False if the import is to begin.
  // Throws kTableMissing if it can do neither.
  bool Recall(Target& target);

  // Clears the target and records the fates. Throws kSourceChanged if a rival has begun.
  void Begin(ImportWorker& worker, Target& target);

  TableStage stage() const { return stage_; }
  const TableCheckpoint& checkpoint() const { return checkpoint_; }

  // The tables that are not done. The result lasts as long as this does.
  std::vector<const TableCheckpoint*> Unfinished();
  // With kAnalyzing, it also records the tables' rows.
  void Advance(TableStage stage);

 private:
  TableCheckpoint CheckpointOf(const Entry& entry);
  bool PassIfOthers(Entry& entry, Target& target);

  JobContext& context_;
  Outline& outline_;
  ImportRun run_;
  int64_t steps_;
  DumpedTable source_;  // A checkpoint reads its name only on construction.
  TableCheckpoint checkpoint_;
  int64_t owner_;
  TableStage stage_ = TableStage::kCreating;
  std::map<std::string, StoredTable> stored_;
  std::deque<TableCheckpoint> unfinished_;
};

}  // namespace headroom
