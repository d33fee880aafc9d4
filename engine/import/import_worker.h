#pragma once

#include <functional>
#include <optional>

#include "engine/format/row_sink.h"
#include "engine/format/row_source.h"
#include "engine/import/load_target.h"
#include "engine/import/row_sender.h"
#include "engine/import/server_fit.h"
#include "engine/import/table_import.h"
#include "engine/job/session.h"
#include "engine/storage/packed_file.h"

namespace headroom {

// Thrown when a rival attempt moved the checkpoint first.
struct CheckpointMoved {};

// What one import thread owns.
class ImportWorker {
 public:
  // It uses LOAD DATA only if `may_load_data`, and the server allows that.
  ImportWorker(JobContext& context, const Storage& storage, const Manifest& manifest,
               bool may_load_data);

  // Runs `step` again after a transient error, a rival's commit, or a quota error, which also
  // halves this worker's batches. Before that the session is closed, which rolls back and frees its
  // locks, so `step` must start from what the checkpoint says.
  void Retrying(std::string_view what, const std::function<void()>& step);

  // Throws kDumpDamaged unless each of the table's files has its checksum.
  void VerifyFiles(const DumpedTable& table);

  // Of sending one of the file's wide rows. Throws kRowTooLarge.
  Cost WideCost(const DataFile& file);
  Cost WideCost(Bytes row_bytes, const std::string& row, Bytes parsing = 0);

  // A schema file's text, checked against its checksum; and the statement in it.
  std::string ReadSchemaFile(const StoredFile& file);
  std::string ReadCreateStatement(const StoredFile& file);

  // The same, as this server can take it.
  FittedDefinition ReadTableDefinition(const DumpedTable& table);
  FittedDefinition ReadDatabaseDefinition(const DumpedDatabase& database);

  const Manifest& manifest() const { return manifest_; }

  // Checks the file against its checksum first. The source is valid until the worker opens another
  // file.
  std::unique_ptr<RowSource> OpenDataFile(const DumpedTable& table, const DataFile& file);
  void ReadRows(RowSource& source, RowSink& sink);

  // How a file's columns go into `target`.
  LoadTarget Match(const TableImport& table, const Table& target,
                   const std::vector<std::string>& columns) const;

  // Loads the rest of one file. Each batch commits together with its position.
  void LoadFile(TableImport& table, size_t file);

  // Loads all of a small table at stage kCreating in one transaction, under the caller's admission.
  void LoadAll(TableImport& table);

  // For an SQL file, which has no checksum to check first. Both are as OpenDataFile()'s source.
  PackedReader& Open(const std::string& name);
  Buffer& read_ahead() { return read_ahead_; }
  Bytes statement_bytes() const { return statement_bytes_; }
  // Sends the one row of `source`, inside the caller's transaction.
  void SendRow(RowSource& source, LoadTarget target, const std::string& file);

  Session& session();
  Connection& connection() { return session().connection(); }
  // Null if it has none. It opens another when it needs one.
  std::unique_ptr<Session> TakeSession() { return std::move(session_); }

  // For a lock that must outlast the transactions of connection(). It is closed with the session.
  Connection& lock_connection();

 private:
  void CloseSession();
  bool TranscodesLatin1() const;
  void SendFile(const TableImport& table, const DataFile& data);
  RowSender SenderFor(const TableImport& table, const RowSource& source, const std::string& file);
  Cost BatchCost(const TableImport& table, const LoadTarget& target) const;
  void Skip(RowSource& source, int64_t rows);
  void Commit(TableImport& table, size_t file, int64_t rows, const Cost& cost,
              const std::function<void()>& send);

  JobContext& context_;
  const Manifest& manifest_;
  PackedReader reader_;
  Buffer read_ahead_;
  RowBatch batch_;
  Buffer text_;
  Bytes statement_bytes_;
  std::unique_ptr<Session> session_;
  std::shared_ptr<Connection> lock_connection_;
  bool may_load_data_;
  bool load_data_ = false;
  ServerFit fitter_;
};

}  // namespace headroom
