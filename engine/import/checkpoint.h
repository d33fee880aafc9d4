#pragma once

// An import's progress, kept in the target so that it commits with the rows.
// docs/recovery.md describes the tables.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/format/manifest.h"
#include "engine/import/table_decision.h"
#include "engine/sql/connection.h"

namespace headroom {

// One dump, imported under one run ID.
struct ImportRun {
  std::string fingerprint;
  std::string run_id;
  std::string schema;  // Of the checkpoint tables.

  TableName TablesTable() const { return {schema, "import_tables"}; }
  TableName FilesTable() const { return {schema, "import_files"}; }
  TableName IndexesTable() const { return {schema, "import_indexes"}; }
};

// One table of a run, and where it goes.
class TableCheckpoint {
 public:
  TableCheckpoint(const ImportRun& run, const DumpedTable& source, TableName destination);

  const ImportRun& run() const { return *run_; }
  const std::string& id() const { return id_; }
  const DumpedTable& source() const { return *source_; }
  const TableName& destination() const { return destination_; }

  std::optional<TableStage> ReadStage(Connection& connection) const;

  bool CountsRows(Connection& connection) const;

  // The ids of other runs' checkpoints for this destination.
  std::vector<std::string> Rivals(Connection& connection) const;

  // Sets stage kCreating with no positions, so that no rival can commit a batch during the DDL.
  // Unless rows are kept, other runs' checkpoints for this destination become false and are
  // removed.
  void Begin(Connection& connection, bool keeps_rows) const;
  // Sets stage kLoading, with every file at its start, or with these positions.
  void BeginLoading(Connection& connection) const;
  void BeginLoading(Connection& connection, const std::vector<int64_t>& positions) const;
  // The same as the first statement of a transaction, with every file at its end. False unless the
  // stage is kCreating.
  bool TryLoadAll(Connection& connection) const;
  void Remove(Connection& connection) const;

  // The rows of that file that are in the table. Throws kSourceChanged if a rival reset the table.
  int64_t ReadPosition(Connection& connection, size_t file) const;
  // The first statement of a batch's transaction. False if the position is no longer `from`.
  bool TryAdvance(Connection& connection, size_t file, int64_t from, int64_t to) const;
  void SetPosition(Connection& connection, size_t file, int64_t position) const;

 private:
  const ImportRun* run_;
  const DumpedTable* source_;
  TableName destination_;
  std::string id_;
};

// Does what Begin() would for tables of one run that do not exist, in few transactions. It passes
// over those whose destination has a checkpoint, and returns the others.
std::vector<const TableCheckpoint*> BeginNew(Connection& connection,
                                             const std::vector<const TableCheckpoint*>& tables);

// For tables of one run whose rows are all in. A table that is done, or that a rival has reset,
// stays as it is.
void AdvanceStages(Connection& connection, const std::vector<const TableCheckpoint*>& tables,
                   TableStage stage);

// Runs a SELECT on the checkpoint's tables, outside a transaction. Missing tables give no row.
void QueryCheckpoints(Connection& connection, std::string_view select,
                      const std::function<void(const Row&)>& on_row);

struct StoredTable {
  TableStage stage = TableStage::kCreating;
  std::map<size_t, int64_t> positions;  // By file.
};

// By TableCheckpoint::id(). Empty if the server has no checkpoint tables.
std::map<std::string, StoredTable> ReadRun(Connection& connection, const ImportRun& run);

bool HasBegun(Connection& connection, const ImportRun& run);

std::string CheckpointTableOptions();
void CreateCheckpointTables(Connection& connection, const Dialect& dialect, const ImportRun& run);

// Opens a transaction that excludes all others with the same `name`, a checksum, and never commits.
void LockByRow(Connection& connection, const ImportRun& run, const std::string& name);

// Tries it, on a row that is removed again. False too where LOAD DATA LOCAL is refused.
bool LoadDataRollsBack(Connection& connection, const ImportRun& run);

}  // namespace headroom
