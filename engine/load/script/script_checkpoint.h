#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/loader/loader.h"
#include "engine/load/plan/script/script_decisions.h"
#include "engine/load/script/script_target.h"
#include "engine/load/target/statistics.h"

namespace headroom {

// Returns a hash that fits a slot.
int64_t SlotHash(std::string_view text);

// The checkpoints of one SQL file's import: the file's, and one for each table, by which imports of
// other dumps tell it that they have taken the table over.
class ScriptCheckpoint {
 public:
  ScriptCheckpoint(Attempt& attempt, ServerLink& link, Outline& outline, ImportRun run,
                   int64_t steps);

  // Gives the entries the ownership that an earlier attempt gave them. Returns false if the import
  // is to begin. Throws kTableMissing if it can do neither. If it must undo that attempt's work,
  // the entries also get their actions, and the stage is kCreating.
  bool TryResume(ScriptTarget& target);

  // Clears the target and records each entry's ownership. Throws kSourceChanged if a rival has
  // begun.
  void Begin(Loader& loader, ScriptTarget& target);

  TableStage stage() const { return stage_; }
  const TableCheckpoint& checkpoint() const { return checkpoint_; }
  TableCheckpoint CheckpointOf(const ScriptEntry& entry) const;

  // Returns the tables that it loads. The result lasts as long as this does.
  std::vector<LoadedTable> Tables(bool unfinished_only);
  // Moves the import to `stage`. With kAnalyzing, it also records the tables' rows.
  void Advance(TableStage stage);

 private:
  bool MayHaveCrashedTables(ScriptTarget& target) const;
  const StoredTable* Find(const TableCheckpoint& checkpoint) const;

  Attempt& attempt_;
  ServerLink& link_;
  Outline& outline_;
  ImportRun run_;
  int64_t steps_;

  TableCheckpoint checkpoint_;
  int64_t owner_;
  TableStage stage_ = TableStage::kCreating;
  std::map<std::string, StoredTable> stored_;
  std::deque<TableCheckpoint> handed_out_;
};

}  // namespace headroom
