#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/load/plan/script/outline.h"
#include "engine/load/swap/swap.h"

namespace headroom {

// The swap of an SQL file's tables. The file's statements fill the shadows. Its views and stored
// programs are kept aside, and are created as a folder's are. Only the job's own thread uses it.
class ScriptSwap {
 public:
  ScriptSwap(Attempt& attempt, ServerLink& link, Outline& outline)
      : attempt_(attempt), link_(link), outline_(outline) {}

  // Takes in the script's present statement, while the file is first read.
  void Note(const Script& script);

  // Finds out how far earlier attempts came, and skips the entries that need no loading. Throws
  // kInvalidSpec if the file changes a table that it does not create.
  void Inspect(const ImportRun& run, bool finished);
  bool AllDone() const { return swap_->empty() && objects_->AllDone(); }
  bool NeedsRows() const { return !swap_->empty() && !swap_->exchanged(); }

  // Checks the objects and the swap, once the entries are decided. Returns the records that
  // Rehearse() is to get besides the entries'.
  std::vector<const TableRecord*> Check(Loader& loader);
  std::vector<TableResult> DryRunResults() const { return objects_->DryRunResults(); }

  void Begin() { swap_->Begin(); }
  // Exchanges the tables and creates the objects. Returns what the outcome says of the old tables.
  std::string Run(Loader& loader);

 private:
  Attempt& attempt_;
  ServerLink& link_;
  Outline& outline_;
  std::map<size_t, DumpedObject> dumped_;  // The key is the entry's index.
  std::optional<Swap> swap_;
  std::optional<ObjectImports> objects_;
};

}  // namespace headroom
