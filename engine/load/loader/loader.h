#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "engine/load/loader/row_sender.h"
#include "engine/load/plan/table_record.h"
#include "engine/rows/row_sink.h"
#include "engine/rows/row_source.h"
#include "engine/runtime/session.h"
#include "engine/storage/packed_file.h"

namespace headroom {

// This is thrown when a rival attempt moved the checkpoint first.
struct CheckpointMoved {};
// This is thrown by a step that has learnt something, and is to run again from its checkpoint.
struct StartAgain {};

// Holds the session and the buffers with which one thread of an import loads rows, from any kind
// of input. One thread may use it at a time.
class Loader {
 public:
  struct Options {
    // If this is empty, each file's first bytes say how it is compressed, and decompressing may
    // take `decompressor_memory`.
    std::optional<Compression> compression;
    Bytes decompressor_memory = 0;
    // TIMESTAMP values are in this zone, or without one in UTC. An empty name is the request's
    // sourceTimeZone, or else the server's zone, as with Lightning and the mysql client.
    std::optional<std::string> time_zone;
    bool may_load_data = false;         // It then uses LOAD DATA if the server allows that.
    std::vector<std::string> settings;  // A server that lacks one of them does without.
  };

  Loader(Attempt& attempt, ServerLink& link, const Storage& storage, Options options);
  virtual ~Loader() = default;

  // Runs `step` again after a transient error, a rival's commit, or a quota error, which also
  // halves this loader's batches. Before that the session is closed, which rolls back and frees its
  // locks, so `step` must start from what the checkpoint says.
  void Retrying(std::string_view what, const std::function<void()>& step);

  struct WideSend {
    WidePath path;
    Cost cost;
  };
  // Returns how to send one wide row of at most that size. Throws kRowTooLarge, naming `row`.
  WideSend PlanWide(Bytes row_bytes, const std::string& row, Bytes parsing = 0);

  // Returns the file's decompressed bytes, which are valid until the loader opens another file.
  PackedReader& Open(const std::string& name);
  // Returns the checksum of what has been read of the file that it opened last.
  std::string checksum() const { return reader_.checksum(); }
  // These two return a schema file's text, checked against its checksum, and the statement in it.
  std::string ReadSchemaFile(const StoredFile& file);
  std::string ReadCreateStatement(const StoredFile& file);
  // Passes the rest of the source's rows to the sink.
  void ReadRows(RowSource& source, RowSink& sink);
  Buffer& read_ahead() { return read_ahead_; }
  Bytes statement_bytes() const { return statement_bytes_; }
  // Sends the one row of `source`, inside the caller's transaction. `path` is for a wide one.
  Duplicates SendRow(RowSource& source, LoadTarget target, const std::string& file, WidePath path);

  // Opens a session if it has none.
  Session& session();
  Connection& connection() { return session().connection(); }
  // Returns null if it has no session.
  std::unique_ptr<Session> TakeSession() { return std::move(session_); }
  // Returns a connection for a lock that must outlast the transactions of connection(). It is
  // closed with the session.
  Connection& lock_connection();
  // Rolls back and frees its locks.
  void CloseSession();

  bool UsesLoadData();
  // Returns the path of a wide row whose size is unknown.
  WidePath StreamingPath() { return UsesLoadData() ? WidePath::kLoadData : WidePath::kLongData; }
  RowSender MakeSender(LoadTarget target, const std::string& file);
  RowBatch& batch() { return batch_; }

 protected:
  Attempt& attempt_;
  ServerLink& link_;
  PackedReader reader_;
  Buffer read_ahead_;
  RowBatch batch_;

 private:
  Options options_;
  Buffer text_;
  Bytes statement_bytes_;
  std::unique_ptr<Session> session_;
  std::shared_ptr<Connection> lock_connection_;
  bool load_data_ = false;
  bool ignores_notes_ = false;
  bool lists_all_warnings_ = false;
};

// Returns what `ifDuplicate` makes of the statements that send those columns to the table. Nothing
// collides with what is there in a table that began empty, so one without a key may be that.
DuplicateHandling HandleDuplicates(const ImportOptions& options, Connection& connection,
                                   const TableRecord& table,
                                   const std::vector<std::string>& columns);

}  // namespace headroom
