#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/load/plan/creation_pace.h"
#include "engine/load/script/table_group.h"

namespace headroom {

// Sends an SQL file's rows in statements of the plan's size, whatever the size of its own. Those go
// to the lanes where their order makes no difference. Only the reading thread calls it.
class RowLoader {
 public:
  // This is called with rows that are in, the last step among them, and whether an earlier attempt
  // put them there.
  using OnRows = std::function<void(int64_t last_step, TableSize size, bool earlier)>;

  struct Parts {
    Attempt& attempt;
    ServerLink& link;
    const Outline& outline;
    Script& script;
    Loaders& loaders;
    Connection& catalog;  // It has none of the file's settings.
    const TableCheckpoint* checkpoint;
    LaneFailures& failures;
  };

  RowLoader(const Parts& parts, OnRows on_rows);

  ScriptSessions& sessions() { return sessions_; }

  // Returns whether all the table's rows would go in one statement.
  bool IsSmall(const ScriptEntry& table) const;
  // Holds the creation back until the table's rows, or anything else, comes. The table must be one
  // that MayRunAhead(), with no foreign key at either end. Call EndRun() first.
  void Hold(Creation creation);

  // Loads the rows of the script's INSERT. Some may wait for the next INSERT's. Returns their size.
  TableSize Load(ScriptEntry& entry, const SourceShape& shape);
  // Sends off the rows that wait.
  void EndRun();
  // Does the same for the creations that are held.
  void Flush();
  // Returns once all that came before is done. The first session is then free.
  void Settle();
  // Drops what is known of the table, which may then change. Call EndRun() first.
  void ClearCache();

 private:
  const InsertMapping& Mapping();
  void Append(bool starts_statement);
  void Gather();
  void SendGroup();
  void Send(const std::shared_ptr<const RowRun>& run);
  void SendWide();

  Attempt& attempt_;
  ServerLink& link_;
  const Outline& outline_;
  Script& script_;
  Connection& catalog_;
  OnRows on_rows_;
  size_t statement_bytes_;
  size_t row_bytes_;
  size_t group_tables_;
  Buffer scratch_;
  std::string row_;

  std::optional<InsertForm> form_;
  std::shared_ptr<const InsertMapping> mapping_;  // It is that of the form, once it is needed.
  std::shared_ptr<RowRun> run_;
  std::optional<Creation> held_;
  TableGroup group_;
  std::optional<CreationPace> alone_;  // While it is set, the groups go one at a time.
  bool lanes_create_ = false;          // A lane may have a creation.
  ScriptSessions sessions_;            // It comes last, since its lanes use the rest.
};

}  // namespace headroom
