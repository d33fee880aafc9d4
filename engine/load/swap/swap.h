#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/load/objects/object_imports.h"
#include "engine/load/swap/swapped_table.h"

namespace headroom {

// Exchanges the shadows that an import has loaded for the live tables, in one RENAME TABLE.
// docs/internals/swap.md describes the steps. Each may be run again, and only the job's own thread
// runs them. The attempt must be alone on its tables.
class Swap {
 public:
  struct Candidate {
    TableRecord* record;
    TableName source;
    std::vector<int64_t> positions;  // Those of its checkpoint, once it is done.
  };

  // Finds out how far earlier attempts came. A table that the run has put in place is left out, and
  // so is every table that is there if the run has `finished`.
  Swap(Attempt& attempt, ServerLink& link, const ImportRun& run, std::vector<Candidate> candidates,
       bool finished);

  bool empty() const { return tables_.empty(); }
  bool exchanged() const { return exchanged_; }
  bool Takes(const TableRecord& record) const;
  // Returns the names of the tables that go, before and after they do.
  std::set<TableName> Leaving() const;

  // Gives the records the names of their shadows' CHECKs. It needs their constraints.
  void NameChecks();
  // Throws kUnsupportedSchema for what the server cannot swap safely, and notes the disk that it
  // takes. It forgets the tables that are left out.
  void Check();

  // Forgets what a restart makes void. Call it before the first shadow is created.
  void Begin();
  // Gives the loaded shadows their foreign keys to each other, ahead of Run().
  void LinkShadows();

  // Exchanges the loaded shadows, replaces the views and routines, disposes of the old tables, and
  // gives constraints and triggers their own names.
  void Run(Loader& loader, ObjectImports& objects);
  // Moves the checkpoints to the tables' own names. Returns what the outcome says of the old
  // tables.
  std::string Finish();

 private:
  TableCheckpoint LiveCheckpoint(const SwappedTable& table) const {
    return {run_, table.source, table.name()};
  }
  std::vector<TableName> Names() const;
  bool TryResume(const std::map<std::string, StoredTable>& stored);
  void Exchange(Loader& loader, ObjectImports& objects);
  void TidyUp(Loader& loader, const ObjectImports& objects);
  void RequireNoOutsideChildren();
  void NoteDisk();
  std::string RenameStatement(bool goes_back) const;

  Attempt& attempt_;
  ServerLink& link_;
  const ImportRun& run_;
  const ImportOptions& options_;
  TableCheckpoint checkpoint_;
  std::vector<SwappedTable> tables_;
  // The foreign keys by which another swap's shadows refer to these tables or their shadows.
  std::vector<std::pair<TableName, std::string>> stray_keys_;
  bool restarts_;
  bool keeps_old_;
  bool exchanged_ = false;
};

}  // namespace headroom
