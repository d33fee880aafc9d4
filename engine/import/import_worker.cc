#include "engine/import/import_worker.h"

#include <limits>

#include "engine/base/clock.h"
#include "engine/base/locate.h"
#include "engine/format/layout.h"
#include "engine/import/row_costs.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/catalog.h"

namespace headroom {
namespace {

constexpr Bytes kSmallestStatement = 4 * kKiB;

template <typename Take>
void PassRow(size_t columns, Take take, RowSink& sink) {
  sink.BeginRow();
  for (size_t column = 0; column < columns; ++column) {
    Piece piece = take();
    if (piece.null) {
      sink.Null();
      continue;
    }
    sink.BeginValue();
    for (; piece.continues; piece = take()) sink.Append(piece.bytes);
    sink.Append(piece.bytes);
    sink.EndValue();
  }
  sink.EndRow();
}

void RequireRows(const DataFile& file, int64_t rows) {
  if (rows == file.rows) return;
  throw Error(Reason::kDumpDamaged, "{} holds {} where the manifest says {}", file.stored.name,
              Count(rows, "row"), file.rows);
}

}  // namespace

ImportWorker::ImportWorker(JobContext& context, const Storage& storage, const Manifest& manifest,
                           bool may_load_data)
    : context_(context),
      manifest_(manifest),
      reader_(storage,
              manifest.foreign
                  ? MakeAnyDecompressor(manifest.foreign->decompressor_memory, context.budget())
                  : MakeDecompressor(manifest.compression, context.budget()),
              context.budget()),
      read_ahead_(context.budget(), 64 * kKiB, "a parsing buffer"),
      batch_(context.budget(), context.plan().batch_bytes, context.plan().buffer_bytes),
      text_(context.budget(), 3 * context.plan().buffer_bytes + 256 * kKiB, "a statement buffer"),
      statement_bytes_(context.plan().buffer_bytes),
      may_load_data_(may_load_data),
      fitter_(context.traits(), TranscodesLatin1()) {}

Session& ImportWorker::session() {
  if (!session_) {
    session_ = std::make_unique<Session>(context_);
    Connection& connection = session_->connection();
    context_.dialect().PrepareToLoad(connection);
    if (manifest_.foreign) {
      // The server's where the files name none, as with Lightning and the mysql client.
      const std::string& zone = manifest_.foreign->time_zone;
      connection.Execute("SET SESSION time_zone = " +
                         (zone.empty() ? "@@GLOBAL.time_zone" : QuoteString(zone)));
    }
    load_data_ = may_load_data_ && connection.Integer("SELECT @@local_infile") == 1;
    context_.server().LimitSilence(connection, kLongestSilence);
  }
  return *session_;
}

Connection& ImportWorker::lock_connection() {
  if (!lock_connection_) {
    lock_connection_ = context_.ConnectAside(context_.stop());
    context_.server().LimitSilence(*lock_connection_, kLongestSilence);
  }
  return *lock_connection_;
}

void ImportWorker::CloseSession() {
  session_.reset();
  lock_connection_.reset();
}

void ImportWorker::Retrying(std::string_view what, const std::function<void()>& step) {
  for (int transient_errors = 0;; CloseSession()) {
    try {
      step();
      return;
    } catch (const WorkerLost&) {
      CloseSession();  // The next worker may need this table's lock.
      throw;
    } catch (const LeftToFinish&) {
      CloseSession();
      throw;
    } catch (const CheckpointMoved&) {
      context_.tracker().Note(
          "Another attempt is loading the same rows; each batch goes to whichever is first.");
    } catch (const SqlError& error) {
      if (error.reason() == Reason::kQuotaExceeded && statement_bytes_ > kSmallestStatement) {
        statement_bytes_ /= 2;
        batch_.Halve();
        context_.tracker().Note("A session passed its quota, and goes on with smaller batches.");
        continue;
      }
      CloseSession();
      if (!error.is_transient() || !context_.BackOff(transient_errors++)) {
        throw Located({error.reason(), "cannot {} {}: {}",
                       context_.request().verify_only ? "verify" : "import", what, error.what()},
                      error.whereabouts());
      }
    } catch (const Error& error) {
      if (error.reason() != Reason::kRowRejected || !load_data_ || !context_.traits().odd_load_data)
        throw;
      may_load_data_ = false;
    }
  }
}

void ImportWorker::VerifyFiles(const DumpedTable& table) {
  if (!table.schema.name.empty()) reader_.Verify(table.schema);
  for (const DataFile& file : table.files) reader_.Verify(file.stored);
}

Cost ImportWorker::WideCost(const DataFile& file) {
  return WideCost(file.widest_row, "the widest row of " + file.stored.name);
}

Cost ImportWorker::WideCost(Bytes row_bytes, const std::string& row, Bytes parsing) {
  const Traits& traits = context_.traits();
  // Rows near the limit are left to the server, since it stores them in other bytes.
  if (traits.largest_row && row_bytes > *traits.largest_row + 64 * kKiB) {
    throw Error(Reason::kRowTooLarge, "{} holds {}, and the server takes up to {}; {}", row,
                FormatSize(row_bytes), FormatSize(*traits.largest_row), traits.largest_row_fix);
  }
  session();  // Opening it finds out whether LOAD DATA is allowed.
  return context_.WideCost(load_data_ ? WidePath::kLoadData : WidePath::kLongData, row_bytes, row,
                           parsing);
}

std::string ImportWorker::ReadSchemaFile(const StoredFile& file) {
  reader_.Verify(file);
  reader_.Open(file.name);
  return ReadAll(reader_, file.name, kLargestSchemaFile);
}

std::string ImportWorker::ReadCreateStatement(const StoredFile& file) {
  return CreateStatementIn(ReadSchemaFile(file), file.name);
}

FittedDefinition ImportWorker::ReadTableDefinition(const DumpedTable& table) {
  return fitter_.Table(connection(),
                       table.create.empty() ? ReadCreateStatement(table.schema) : table.create);
}

FittedDefinition ImportWorker::ReadDatabaseDefinition(const DumpedDatabase& database) {
  return fitter_.Database(connection(), database.create.empty()
                                            ? ReadCreateStatement(database.schema)
                                            : database.create);
}

// TiDB's latin1 holds whatever bytes it is sent. Dumpling's text is UTF-8 already.
bool ImportWorker::TranscodesLatin1() const {
  return !context_.traits().native_definitions &&
         (!manifest_.foreign || manifest_.foreign->raw_text) &&
         manifest_.dialect != context_.dialect().name();
}

// A resumed import would never revisit rows that came from a damaged file.
std::unique_ptr<RowSource> ImportWorker::OpenDataFile(const DumpedTable& table,
                                                      const DataFile& file) {
  reader_.Verify(file.stored);
  reader_.Open(file.stored.name);
  if (table.open_rows) return table.open_rows(reader_, file.stored.name, read_ahead_);
  return OpenRows(manifest_.format, reader_, file.stored.name, read_ahead_);
}

PackedReader& ImportWorker::Open(const std::string& name) {
  reader_.Open(name);
  return reader_;
}

void ImportWorker::SendRow(RowSource& source, LoadTarget target, const std::string& file) {
  RowSender sender(connection(), std::move(target), file,
                   {load_data_, statement_bytes_, context_.max_allowed_packet()}, text_);
  batch_.Clear();
  source.Fill(batch_, 1);
  if (!batch_.open()) return sender.Send(batch_);
  WideRow row(batch_, source);
  sender.Send(row);
}

void ImportWorker::ReadRows(RowSource& source, RowSink& sink) {
  for (batch_.Clear();; batch_.Clear()) {
    ThrowIfStopped(context_.stop());
    source.Fill(batch_, std::numeric_limits<int64_t>::max());
    if (batch_.rows() == 0 && !batch_.open()) return;
    RowBatch::Cursor cursor(batch_);
    for (int64_t row = 0; row < batch_.rows(); ++row) {
      cursor.TakeLine();
      PassRow(
          source.columns().size(), [&] { return cursor.TakePiece(); }, sink);
    }
    if (!batch_.open()) continue;
    batch_.DropWholeRows();
    WideRow row(batch_, source);
    PassRow(
        source.columns().size(), [&] { return row.Take(); }, sink);
  }
}

LoadTarget ImportWorker::Match(const TableImport& table, const Table& target,
                               const std::vector<std::string>& columns) const {
  const DumpedTable& source = table.checkpoint.source();
  LoadTarget load = LoadTarget::For(target, columns, source.charsets, table.dropped_columns);
  if (TranscodesLatin1()) load.TranscodeLatin1(source.charsets);
  if (!context_.traits().native_definitions) load.SendBitsAsNumbers(target);
  return load;
}

void ImportWorker::LoadFile(TableImport& table, size_t file) try {
  const TableCheckpoint& checkpoint = table.checkpoint;
  const DataFile& data = checkpoint.source().files[file];
  const std::string& name = data.stored.name;
  const int64_t& position = table.counted_rows[file];
  context_.tracker().AddEarlier(table.CountUpTo(file, checkpoint.ReadPosition(connection(), file)));
  if (position == data.rows) return;

  const auto source = OpenDataFile(checkpoint.source(), data);
  RowSender sender = SenderFor(table, *source, name);

  for (Skip(*source, position);; batch_.Clear()) {
    source->Fill(batch_, std::numeric_limits<int64_t>::max());
    if (batch_.rows() == 0 && !batch_.open()) break;
    if (batch_.rows() > 0)
      Commit(table, file, batch_.rows(), BatchCost(table, sender.target()),
             [&] { sender.Send(batch_); });
    if (!batch_.open()) continue;
    batch_.DropWholeRows();
    WideRow row(batch_, *source);
    const Bytes bytes = std::min(row.bytes().value_or(data.widest_row), data.widest_row);
    const Bytes parsing = ParsingCostOfOpenRow(batch_, sender.target(), bytes);
    Commit(table, file, 1, WideCost(bytes, "a row of " + name, parsing), [&] { sender.Send(row); });
  }
  RequireRows(data, position);
} catch (Error& error) {
  error.Locate({.file = table.checkpoint.source().files[file].stored.name});
  throw;
}

void ImportWorker::LoadAll(TableImport& table) {
  const DumpedTable& dumped = table.checkpoint.source();
  connection().Execute("BEGIN");
  if (!table.checkpoint.TryLoadAll(connection())) throw CheckpointMoved{};
  for (const DataFile& data : dumped.files)
    Locating({.file = data.stored.name}, [&] { SendFile(table, data); });
  connection().Execute("COMMIT");
  for (size_t file = 0; file < dumped.files.size(); ++file)
    context_.Advance(table.CountUpTo(file, dumped.files[file].rows));
}

void ImportWorker::SendFile(const TableImport& table, const DataFile& data) {
  const auto source = OpenDataFile(table.checkpoint.source(), data);
  RowSender sender = SenderFor(table, *source, data.stored.name);
  int64_t rows = 0;
  for (batch_.Clear();; batch_.Clear()) {
    source->Fill(batch_, std::numeric_limits<int64_t>::max());
    if (batch_.open()) {
      throw Error(Reason::kDumpDamaged, "{} has a wider row than the manifest says",
                  data.stored.name);
    }
    if (batch_.rows() == 0) break;
    sender.Send(batch_);
    rows += batch_.rows();
  }
  RequireRows(data, rows);
}

RowSender ImportWorker::SenderFor(const TableImport& table, const RowSource& source,
                                  const std::string& file) {
  const Table target =
      DescribeColumns(connection(), context_.dialect(), table.checkpoint.destination());
  return {connection(),
          Match(table, target, source.columns()),
          file,
          {load_data_, statement_bytes_, context_.max_allowed_packet()},
          text_};
}

// Both take many small blocks, which the allocator keeps for the session.
Cost ImportWorker::BatchCost(const TableImport& table, const LoadTarget& target) const {
  const Bytes extra = ParsingCost(batch_, target) + table.FulltextCostOf(batch_.bytes());
  return {.bytes = context_.NarrowCost().bytes + extra,
          .retained = context_.costs().retains_memory ? extra : 0};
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
  context_.Advance(table.CountUpTo(file, from + rows));
}

}  // namespace headroom
