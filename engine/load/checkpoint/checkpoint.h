#pragma once

// An import's progress, kept in the target so that it commits with the rows.
// docs/reference/recovery.md describes the tables.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/load/plan/duplicates.h"
#include "engine/load/plan/import_run.h"
#include "engine/load/plan/table_decision.h"
#include "engine/runtime/request.h"
#include "engine/sql/client/connection.h"
#include "engine/sql/dialect/dialect.h"

namespace headroom {

// Returns the run that imports input of this fingerprint as `request` says. A resource's name is
// part of its run ID.
ImportRun RunFor(const JobRequest& request, const std::string& fingerprint);

// The checkpoint of one table in one run.
class TableCheckpoint {
 public:
  TableCheckpoint(const ImportRun& run, const TableName& source, TableName destination);

  const ImportRun& run() const { return *run_; }
  const std::string& id() const { return id_; }

  const TableName& destination() const { return destination_; }

  std::optional<TableStage> ReadStage(Connection& connection) const;

  bool CountsRows(Connection& connection) const;

  // Returns the ids of other runs' checkpoints for this destination.
  std::vector<std::string> Rivals(Connection& connection) const;

  // Sets stage kCreating with no positions, so that no rival can commit a batch during the DDL.
  // Unless rows are kept, other runs' checkpoints for this destination become false and are
  // removed.
  void Begin(Connection& connection, bool keeps_rows) const;
  // Sets stage kLoading, with the files at these positions.
  void BeginLoading(Connection& connection, const std::vector<int64_t>& positions) const;
  // Does the same as the first statement of a transaction. Returns false unless the stage is
  // kCreating.
  bool TryBeginLoading(Connection& connection, const std::vector<int64_t>& positions) const;
  // Writes it at that stage, unless it is there.
  void Insert(Connection& connection, TableStage stage) const;
  void Remove(Connection& connection) const;

  // Returns how many rows of that file are in the table. Throws kSourceChanged if a rival reset the
  // table.
  int64_t ReadPosition(Connection& connection, size_t file) const;
  // Moves the file's position. It must be the first statement of a batch's transaction. Returns
  // false if the position is no longer `from`.
  bool TryAdvance(Connection& connection, size_t file, int64_t from, int64_t to) const;
  void SetPosition(Connection& connection, size_t file, int64_t position) const;

  // Adds to a file's counts, in the transaction of the rows that were counted.
  void AddDuplicates(Connection& connection, size_t file, const Duplicates& more) const;
  Duplicates ReadDuplicates(Connection& connection) const;

  // Records that the table holds all of the run's rows, and none of another run's.
  void SetDone(Connection& connection, const std::vector<int64_t>& positions) const;

 private:
  const ImportRun* run_;

  TableName destination_;
  std::string id_;
};

// Does what Begin() would for tables of one run that do not exist, in few transactions. It passes
// over those whose destination has a checkpoint, and returns the others.
std::vector<const TableCheckpoint*> BeginNew(Connection& connection,
                                             const std::vector<const TableCheckpoint*>& tables);

// Gives the slots of tables of one run these values from 0 on, and moves those that are at
// kCreating to kLoading, in few transactions.
void BeginLoading(Connection& connection,
                  const std::vector<std::pair<TableCheckpoint, std::vector<int64_t>>>& tables);

// Moves tables of one run, whose rows are all in, to `stage`. A table that is done, or that a rival
// has reset, stays as it is.
void AdvanceStages(Connection& connection, const std::vector<const TableCheckpoint*>& tables,
                   TableStage stage);

// Runs a SELECT on the checkpoint's tables, outside a transaction. Missing tables give no row.
void QueryCheckpoints(Connection& connection, std::string_view select,
                      const std::function<void(const Row&)>& on_row);

// Does the same, and explains an error that comes from the run's schema.
void QueryRun(Connection& connection, const ImportRun& run, std::string_view select,
              const std::function<void(const Row&)>& on_row);

// Returns the run's checkpoints by TableCheckpoint::id(), or none if the server has no checkpoint
// tables.
std::map<std::string, StoredTable> ReadRun(Connection& connection, const ImportRun& run);

bool HasBegun(Connection& connection, const ImportRun& run);

std::string CheckpointTableOptions();
bool HasCheckpointTables(Connection& connection, const Dialect& dialect, const ImportRun& run);
// On a server with a binary log it sends the statements even if the tables are there, since a
// replica may lack them. MySQL then logs them, though MariaDB does not.
void CreateCheckpointTables(Connection& connection, const Dialect& dialect, const ImportRun& run);

// Opens a transaction that excludes all others with the same `name`, a checksum, and never commits.
void LockByRow(Connection& connection, const ImportRun& run, const std::string& name);

// Returns whether LOAD DATA can be rolled back, by trying it on a row that is removed again. It
// also returns false where LOAD DATA LOCAL is refused.
bool LoadDataRollsBack(Connection& connection, const ImportRun& run);

}  // namespace headroom
