#pragma once

#include <string>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// The target's record of a whole run. It outlasts the run's checkpoints, which go when another
// import takes their tables. Only the job's own thread uses it.
class RunRecord {
 public:
  // Finds the run that imports input of this fingerprint. Throws kInvalidSpec if the request is a
  // resource's that has finished with another dump, unless it asks for the latest.
  RunRecord(Attempt& attempt, ServerLink& link, const std::string& fingerprint);

  const ImportRun& run() const { return run_; }

  // Returns whether a resource, or a run with an ID, has finished and is not to be restarted.
  bool finished() const { return finished_; }
  // Returns whether it then must change nothing, not even load a table that is gone.
  bool IsOver() const { return finished_ && is_resource_; }

  // Creates the checkpoint tables, and records that the run has begun.
  void Begin();
  // Records that the run has finished. Throws kSourceChanged if another import has meanwhile taken
  // the table of one of `checkpoints`.
  void Finish(const std::vector<const TableCheckpoint*>& checkpoints);

 private:
  // Returns the run that has a mark of that kind for this request.
  std::optional<ImportRun> FindMark(std::string_view kind) const;
  TableCheckpoint Mark(std::string_view kind) const;
  bool IsUnmarked(const ImportRun& run) const;

  Attempt& attempt_;
  ServerLink& link_;
  ImportRun run_;
  bool is_resource_;
  std::string request_;  // A hash of who asks for which tables.
  bool finished_ = false;
};

}  // namespace headroom
