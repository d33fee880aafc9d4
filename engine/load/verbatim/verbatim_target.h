#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/plan/table_record.h"
#include "engine/runtime/server_link.h"
#include "engine/source/sqlfile/reach.h"

namespace headroom {

// The databases of a file that runs as written. They must begin empty, so that all in them is the
// file's and can be removed again. Each has a checkpoint, which says whose it is. One thread may
// use it at a time.
class VerbatimTarget {
 public:
  // `why` says why the file is no dump. `reach` must outlive it.
  VerbatimTarget(Attempt& attempt, ServerLink& link, ImportRun run, const FileReach& reach,
                 std::string why);

  // They are sorted, so that rivals lock them in one order.
  const std::deque<TableCheckpoint>& checkpoints() const { return checkpoints_; }

  // Returns the stage that an earlier attempt reached. It is kCreating if there was none, or if all
  // that it finished is gone.
  TableStage ReadStage();
  // Throws kTableExists if a database holds anything but what an attempt that was cut off has made.
  void RequireFree();

  // Removes what an earlier attempt made, and creates the databases that the file does not.
  void Begin();
  // Records that the attempt is alive, on a connection of the caller's. Any thread may call it.
  void Touch(Connection& connection) const;
  // Puts the databases back as they were before Begin(). Returns false if something is left that
  // the file does not name.
  bool Undo();
  void Advance(TableStage stage);

  std::vector<TableRecord> Tables();

 private:
  bool Exists(const std::string& database);
  std::vector<SchemaObject> ObjectsIn(const std::string& database);
  bool IsUnfinished(const TableCheckpoint& checkpoint);
  bool HasChangedSince(const TableCheckpoint& checkpoint);
  void ForgetOthers(const std::string& database);

  ServerLink& link_;
  ImportRun run_;
  const FileReach& reach_;
  std::string why_;
  std::shared_ptr<Connection> connection_;
  bool ignores_case_;
  std::deque<TableCheckpoint> checkpoints_;
};

}  // namespace headroom
