#pragma once

#include <functional>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/loader/loader.h"
#include "engine/load/plan/script/script_decisions.h"

namespace headroom {

// Runs the steps of an SQL file, each exactly once, on a loader's session. The position is twice
// the last step that is done; one more says that the next has begun and could not roll back.
// Whatever moves it throws CheckpointMoved if a rival was first. After any error it must be
// destroyed, and the loader's session closed.
class ScriptSession {
 public:
  // A pipe has no checkpoint.
  ScriptSession(Attempt& attempt, ServerLink& link, Loader& loader,
                const TableCheckpoint* checkpoint);

  Loader& loader() { return loader_; }
  Connection& connection() { return loader_.connection(); }

  // Gives the session those of the file's settings that the user has not set.
  void Adopt(const SessionVariables& wanted);

  bool IsDone(int64_t step) const { return PositionAfter(step) <= position_; }
  bool IsBegun(int64_t step) const { return PositionWithin(step) == position_; }

  // Runs `act`, which is DDL on `name`, as `step`. A step that a killed attempt began is run again
  // unless `definition_hash`, which is never negative, has changed since.
  void RunDdlOnce(int64_t step, const TableName& name, const Cost& cost,
                  const std::function<int64_t()>& definition_hash,
                  const std::function<void()>& act);

  // Runs `send_rows`, which sends the rows that are the steps from `first` to `last`.
  void Load(ScriptEntry& entry, const Table& table, int64_t first, int64_t last, const Cost& cost,
            const std::function<Duplicates()>& send_rows);

  // Moves the position past the rows that the table got. Call it at a row whose step has begun.
  void Recount(const Table& table, int64_t step);

 private:
  void WithLock(const std::function<void()>& step);
  void Advance(int64_t position);
  void Record(int64_t position, int64_t definition_hash = 0);
  void Set(const std::string& name, const std::string& value);
  int64_t CountRows(const Table& table);

  Attempt& attempt_;
  ServerLink& link_;
  Loader& loader_;
  const TableCheckpoint* checkpoint_;
  int64_t position_ = 0;
  SessionVariables adopted_;
};

}  // namespace headroom
