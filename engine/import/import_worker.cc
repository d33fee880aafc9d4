#include "engine/import/import_worker.h"

#include <limits>

#include "engine/format/layout.h"
#include "engine/import/row_sender.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

constexpr Bytes kSmallestStatement = 4 * kKiB;
constexpr int kMostDeadlocks = 20;
constexpr Bytes kLargestSchemaFile = 1 * kMiB;

}  // namespace

ImportWorker::ImportWorker(JobContext& context, const Storage& storage, const Manifest& manifest)
    : context_(context),
      format_(manifest.format),
      reader_(storage, manifest.compression, context.budget()),
      read_ahead_(context.budget(), 64 * kKiB, "a parsing buffer"),
      batch_(context.budget(), context.plan().batch_bytes, context.plan().buffer_bytes),
      text_(context.budget(), 3 * context.plan().buffer_bytes + 256 * kKiB, "a statement buffer"),
      statement_bytes_(context.plan().buffer_bytes) {}

Session& ImportWorker::session() {
  if (!session_) {
    Connection& connection = session_.emplace(context_).connection();
    // Without gap locks, workers that reset neighbouring checkpoints cannot deadlock. A server that
    // logs statements refuses writes at this level.
    if (connection.Integer("SELECT @@log_bin AND @@binlog_format = 'STATEMENT'") == 0) {
      connection.Execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    }
    load_data_ = connection.Integer("SELECT @@local_infile") == 1;
    // The server ends the session of a pod that vanished with its node, and frees its locks.
    connection.Execute("SET SESSION wait_timeout = CAST(LEAST(@@wait_timeout, 3600) AS UNSIGNED)");
  }
  return *session_;
}

void ImportWorker::Retrying(const TableName& table, const std::function<void()>& step) {
  for (int deadlocks = 0;; session_.reset()) {
    try {
      step();
      return;
    } catch (const WorkerLost&) {
      session_.reset();  // The next worker may need this table's lock.
      throw;
    } catch (const CheckpointMoved&) {
      context_.tracker().Note(
          "Another attempt is loading the same rows; each batch goes to whichever is first.");
    } catch (const SqlError& error) {
      if (error.reason() == Reason::kQuotaExceeded && statement_bytes_ > kSmallestStatement) {
        statement_bytes_ /= 2;
        batch_.Halve();
        context_.tracker().Note("A session passed its quota, and goes on with smaller batches.");
      } else if (error.code() != kSqlDeadlock || ++deadlocks > kMostDeadlocks) {
        throw Error(error.reason(), "cannot import {}: {}", table.Display(), error.what());
      }
    }
  }
}

void ImportWorker::VerifyFiles(const DumpedTable& table) {
  reader_.Verify(table.schema);
  for (const DataFile& file : table.files) reader_.Verify(file.stored);
}

Cost ImportWorker::WideCost(const DataFile& file) {
  session();  // Opening it finds out whether LOAD DATA is allowed.
  return context_.WideCost(load_data_ ? WidePath::kLoadData : WidePath::kLongData, file.widest_row,
                           "the widest row of " + file.stored.name);
}

std::string ImportWorker::ReadCreateStatement(const StoredFile& file) {
  reader_.Verify(file);
  reader_.Open(file.name);
  return CreateStatementIn(ReadAll(reader_, file.name, kLargestSchemaFile), file.name);
}

void ImportWorker::LoadFile(TableImport& table, size_t file) {
  const TableCheckpoint& checkpoint = table.checkpoint;
  const DataFile& data = checkpoint.source().files[file];
  const std::string& name = data.stored.name;
  const int64_t& position = table.counted_rows[file];
  context_.tracker().AddEarlier(table.CountUpTo(file, checkpoint.ReadPosition(connection(), file)));
  if (position == data.rows) return;

  // Checked first: a resumed import would never revisit rows that came from a damaged file.
  reader_.Verify(data.stored);
  reader_.Open(name);
  const auto source = OpenRows(format_, reader_, name, read_ahead_);
  const Table target = DescribeTable(connection(), context_.dialect(), checkpoint.destination());
  RowSender sender(connection(),
                   LoadTarget::For(target, source->columns(), checkpoint.source().charsets), name,
                   {load_data_, statement_bytes_, context_.max_allowed_packet()}, text_);

  for (Skip(*source, position);; batch_.Clear()) {
    source->Fill(batch_, std::numeric_limits<int64_t>::max());
    if (batch_.rows() == 0 && !batch_.open()) break;
    if (batch_.rows() > 0)
      Commit(table, file, batch_.rows(), context_.NarrowCost(), [&] { sender.Send(batch_); });
    if (!batch_.open()) continue;
    batch_.DropWholeRows();
    WideRow row(batch_, *source);
    Commit(table, file, 1, WideCost(data), [&] { sender.Send(row); });
  }
  if (position != data.rows) {
    throw Error(Reason::kDumpDamaged, "{} holds {} where the manifest says {}", name,
                Count(position, "row"), data.rows);
  }
}

void ImportWorker::Skip(RowSource& source, int64_t rows) {
  for (batch_.Clear(); rows > 0; batch_.Clear()) {
    source.Fill(batch_, rows);
    rows -= batch_.rows();
    if (batch_.open()) {
      batch_.DropWholeRows();
      for (WideRow row(batch_, source); !row.done();) row.Take();
      --rows;
    } else if (batch_.rows() == 0) {
      return;
    }
  }
}

// The compare-and-swap comes first, so that a rival waits on its row lock before sending anything.
void ImportWorker::Commit(TableImport& table, size_t file, int64_t rows, const Cost& cost,
                          const std::function<void()>& send) {
  const int64_t from = table.counted_rows[file];
  const auto ticket = session().Admit(cost);
  connection().Execute("BEGIN");
  if (!table.checkpoint.TryAdvance(connection(), file, from, from + rows)) throw CheckpointMoved{};
  send();
  connection().Execute("COMMIT");
  context_.tracker().Add(table.CountUpTo(file, from + rows));
}

}  // namespace headroom
