#pragma once

#include <functional>
#include <optional>

#include "engine/format/row_source.h"
#include "engine/import/table_import.h"
#include "engine/job/session.h"
#include "engine/storage/packed_file.h"

namespace headroom {

// Thrown when a rival attempt moved the checkpoint first.
struct CheckpointMoved {};

// What one import thread owns.
class ImportWorker {
 public:
  ImportWorker(JobContext& context, const Storage& storage, const Manifest& manifest);

  // Runs `step` again after a deadlock, a rival's commit, or a quota error, which also halves this
  // worker's batches. Before that the session is closed, which rolls back and frees its locks, so
  // `step` must start from what the checkpoint says.
  void Retrying(const TableName& table, const std::function<void()>& step);

  // Throws kDumpDamaged unless each of the table's files has its checksum.
  void VerifyFiles(const DumpedTable& table);

  // Of sending one of the file's wide rows. Throws kRowTooLarge.
  Cost WideCost(const DataFile& file);

  // The statement in a schema file.
  std::string ReadCreateStatement(const StoredFile& file);

  // Loads the rest of one file. Each batch commits together with its position.
  void LoadFile(TableImport& table, size_t file);

  Session& session();
  Connection& connection() { return session().connection(); }

 private:
  void Skip(RowSource& source, int64_t rows);
  void Commit(TableImport& table, size_t file, int64_t rows, const Cost& cost,
              const std::function<void()>& send);

  JobContext& context_;
  Format format_;
  PackedReader reader_;
  Buffer read_ahead_;
  RowBatch batch_;
  Buffer text_;
  Bytes statement_bytes_;
  std::optional<Session> session_;
  bool load_data_ = false;
};

}  // namespace headroom
