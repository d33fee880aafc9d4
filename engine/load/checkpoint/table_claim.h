#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/load/plan/import_run.h"
#include "engine/runtime/server_link.h"

namespace headroom {

// Keeps other imports off some tables for as long as this attempt lives. The locks are a session's,
// so those of a killed attempt end with it. Attempts of one run share their tables, as shards must.
class TableClaim {
 public:
  // With `is_alone`, not even another attempt of the run may have them.
  TableClaim(Attempt& attempt, ServerLink& link, const ImportRun& run,
             std::vector<TableName> tables, bool is_alone);

  // Takes the tables, unless it has them. Throws kLockTimeout if another import keeps one for a few
  // seconds. A server without cheap named locks locks rows of the checkpoint tables, and there it
  // does nothing until those exist.
  void Take();

 private:
  // Returns the place of the first name that another session has, or the number of names.
  size_t TryLock(const std::vector<std::string>& names);
  void UnlockAll();

  Attempt& attempt_;
  ServerLink& link_;
  const ImportRun& run_;
  std::vector<TableName> tables_;
  bool is_alone_;
  bool uses_rows_;
  std::shared_ptr<Connection> row_locker_;
  std::vector<std::string> held_;
  bool taken_ = false;
};

}  // namespace headroom
