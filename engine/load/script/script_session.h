#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/load/checkpoint/checkpoint.h"
#include "engine/load/loader/lanes.h"
#include "engine/load/plan/script/script_decisions.h"
#include "engine/load/script/row_texts.h"

namespace headroom {

// Rows that wait to be sent, with the settings that they were read under.
struct RowRun {
  RowTexts rows;
  SessionVariables settings;
};

// Runs the steps of an SQL file, each exactly once, on a loader's session. The position is twice
// the last step that is done; one more says that the next has begun and could not roll back.
// Whatever moves it throws CheckpointMoved if a rival was first. After any error it must be
// destroyed, and the loader's session closed.
class ScriptSession {
 public:
  // A pipe has no checkpoint. The sessions of one pass share `position`.
  ScriptSession(Attempt& attempt, ServerLink& link, Loader& loader,
                const TableCheckpoint* checkpoint, std::atomic<int64_t>& position);

  Loader& loader() { return loader_; }
  Connection& connection() { return loader_.connection(); }

  // Gives the session those of the file's settings that the user has not set.
  void Adopt(const SessionVariables& wanted);

  // Runs `act`, which is DDL on `name`, as `step`. A step that a killed attempt began is run again
  // unless `definition_hash`, which is never negative, has changed since.
  void RunDdlOnce(int64_t step, const TableName& name, const Cost& cost,
                  const std::function<int64_t()>& definition_hash,
                  const std::function<void()>& act);

  // Runs `send_rows`, which sends the rows that are the steps from `first` to `last`.
  void Load(ScriptEntry& entry, const Table& table, int64_t first, int64_t last, const Cost& cost,
            const std::function<Duplicates()>& send_rows);

  struct RowsAhead {
    ScriptEntry* entry;
    const InsertMapping* mapping;
    const RowRun* run;
  };
  // Does the same in a lane, in one transaction, for tables that have transactions and began empty.
  // The runs are in the file's order, and have the same settings.
  void LoadAhead(std::span<const RowsAhead> all, const Lanes::AwaitTurn& await_turn);

  // Throws CheckpointMoved if a rival has gone on.
  void RequireUnmoved();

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
  std::atomic<int64_t>& position_;
  SessionVariables adopted_;
};

// The sessions of one pass through an SQL file: one for each lane. The first also runs whatever
// must wait for all that comes before it.
class ScriptSessions {
 public:
  ScriptSessions(Attempt& attempt, ServerLink& link, Loaders& loaders,
                 const TableCheckpoint* checkpoint, LaneFailures& failures);

  // Only the thread that has the lane may ask for its session.
  ScriptSession& At(int lane);
  ScriptSession& first() { return At(0); }
  Lanes& lanes() { return lanes_; }

  bool IsDone(int64_t step) const { return PositionAfter(step) <= position_; }
  bool IsBegun(int64_t step) const { return PositionWithin(step) == position_; }

  // Frees the memory of every lane but the first, once they are done.
  void CloseLanes();

 private:
  Attempt& attempt_;
  ServerLink& link_;
  Loaders& loaders_;
  const TableCheckpoint* checkpoint_;
  std::atomic<int64_t> position_ = 0;
  std::vector<std::unique_ptr<ScriptSession>> sessions_;
  Lanes lanes_;  // It comes last, since its pieces use the rest.
};

}  // namespace headroom
