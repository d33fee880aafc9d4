#include "engine/dump/table_dumps.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "engine/base/locate.h"
#include "engine/dump/chunk_files.h"
#include "engine/dump/chunk_reader.h"
#include "engine/dump/chunker.h"
#include "engine/format/layout.h"

namespace headroom {
namespace {

constexpr Bytes kSmallestSlice = 16 * kKiB;

struct DumpWorker {
  DumpWorker(JobContext& context, Storage& storage, std::unique_ptr<Session> snapshot_session)
      : session(std::move(snapshot_session)),
        file(storage, context.request().dump.compression, context.budget()),
        rows(context.request().dump.format, file, context.budget()) {}

  std::unique_ptr<Session> session;
  PackedWriter file;
  RowWriter rows;
};

struct TableDump {
  const Table* table;
  DumpedTable* dumped;
  // The rest is guarded by the scheduler's mutex.
  Bytes slice_bytes;
  int64_t turns = 0;  // At numbering chunks.
  int units_left = 0;
  int64_t rows = 0;
  Bytes bytes = 0;
  int64_t work_done = 0;
  bool counts = true;

  int64_t Work() const { return std::max(table->estimated_bytes, 16 * kKiB); }

  // Measured once there is something to measure, because statistics can be far off.
  Bytes AverageRowBytes() const {
    if (rows > 0) return bytes / rows;
    if (table->estimated_rows > 0 && table->estimated_bytes > 0)
      return table->estimated_bytes / table->estimated_rows;
    // InnoDB's sample can miss every row of a table of wide ones, but it still counts the pages.
    constexpr int64_t kUncountedRows = 1024;
    return std::min(table->MaxRowBytes(), std::max(kKiB, table->estimated_bytes / kUncountedRows));
  }
};

// A table's first unit writes its definition. Each cut then submits the chunks that it found, and
// the next cut, so that one table spreads over all workers.
class DumpScheduler {
 public:
  DumpScheduler(JobContext& context, Storage& storage, Journal& journal, Snapshot snapshot)
      : context_(context),
        storage_(storage),
        journal_(journal),
        timestamp_(snapshot.timestamp),
        pool_(context.NewPool()) {
    for (auto& session : snapshot.sessions)
      workers_.emplace_back(context, storage, std::move(session));
  }

  bool Run(TableWork work, const Tracker::Advance& elsewhere) {
    std::vector<TableDump> dumps;
    int64_t total = elsewhere.work;
    for (size_t i = 0; i < work.tables.size(); ++i) {
      total += dumps
                   .emplace_back(
                       TableDump{&work.tables[i], &work.dumped[i], context_.plan().buffer_bytes})
                   .Work();
    }
    context_.tracker().SetTotals(
        elsewhere.tables + std::ranges::count(work.progress, true, &TableProgress::counts), total);
    context_.tracker().AddEarlier(elsewhere);
    std::ranges::stable_sort(dumps, {}, &TableDump::Work);
    for (TableDump& dump : dumps) Start(dump, work.progress[dump.table - work.tables.data()]);
    work.progress = {};
    context_.Run(pool_);
    return !left_some_;
  }

 private:
  using Step = std::function<void(DumpWorker&)>;

  void Start(TableDump& dump, const TableProgress& earlier) {
    if (!earlier.begun) {
      Submit(dump, [this, &dump](DumpWorker& worker) {
        const bool has_rows = WriteDefinition(context_, worker.session->connection(), worker.file,
                                              journal_, *dump.table, *dump.dumped);
        if (has_rows && TryDumpWhole(worker, dump)) return;
        for (const Span& span : SpansOf(*dump.table)) {
          has_rows ? SubmitCut(dump, span) : journal_.Dumped(*dump.table, span, 0, {});
        }
      });
      return;
    }
    dump.turns = (earlier.chunks + shard_.count - 1) / shard_.count;
    dump.counts = earlier.counts;
    context_.tracker().AddEarlier(CountRows(dump, dump.dumped->Rows(), dump.dumped->DataBytes()));
    for (const Span& span : earlier.pending) SubmitCut(dump, span);
    if (earlier.pending.empty()) context_.tracker().AddEarlier(FinishTable(dump));
  }

  void Submit(TableDump& dump, Step step) {
    {
      const std::scoped_lock lock(mutex_);
      ++dump.units_left;
    }
    pool_.SubmitFirst([this, &dump, step = std::move(step)](int worker) {
      Locating({dump.table->name.Display()}, [&] {
        for (int tries = 0; !TryStep(workers_[worker], dump, step, tries);) ++tries;
      });
      const std::scoped_lock lock(mutex_);
      if (--dump.units_left == 0) context_.tracker().Add(FinishTable(dump));
    });
  }

  void SubmitCut(TableDump& dump, const Span& span) {
    Submit(dump, [this, &dump, span](DumpWorker& worker) { CutUp(worker, dump, span); });
  }

  bool TryStep(DumpWorker& worker, TableDump& dump, const Step& step, int tries) {
    const Bytes slice_bytes = SliceBytes(dump);
    try {
      step(worker);
      return true;
    } catch (const LeftToFinish&) {
      context_.NoteLeftToFinish(dump.table->name);
      return Leave(worker);
    } catch (const WorkerLost&) {
      worker.file.Discard();
      worker.session.reset();
      throw;
    } catch (const SqlError& error) {
      if (WasAlteredSincePrepare(error)) return Leave(worker);
      worker.file.Discard();
      const std::string table = dump.table->name.Display();
      const Error cause =
          Located({error.reason(), "cannot dump {}: {}", table, error.what()}, {table});
      const bool may_pass =
          error.reason() == Reason::kQuotaExceeded
              ? Shrink(dump, slice_bytes)
              : error.reason() == Reason::kTransientError && context_.BackOff(tries);
      if (!may_pass && error.reason() != Reason::kServerLost) throw Error(cause);
      if (error.ended_connection()) {
        worker.session.reset();
        throw WorkerLost{std::make_exception_ptr(cause)};
      }
    }
    // In case the error ended the session's view of the past.
    if (!timestamp_.empty())
      context_.dialect().history()->Enter(worker.session->connection(), timestamp_);
    return false;
  }

  // The journal still has the span as pending.
  bool Leave(DumpWorker& worker) {
    worker.file.Discard();
    left_some_ = true;
    return true;
  }

  // With no snapshot, nothing holds a table still between the steps. The finish step finds any
  // change of its shape, and dumps it anew.
  bool WasAlteredSincePrepare(const SqlError& error) const {
    return context_.IsShard() && timestamp_.empty() &&
           (error.code() == kSqlUnknownColumn || error.code() == kSqlUnknownIndex);
  }

  Bytes SliceBytes(const TableDump& dump) {
    const std::scoped_lock lock(mutex_);
    return dump.slice_bytes;
  }

  // A streamed SELECT holds one row at a time, so only smaller slices make it cheaper. Closed
  // ranges shrink with the slices.
  bool Shrink(TableDump& dump, Bytes tried) {
    const std::scoped_lock lock(mutex_);
    if (dump.slice_bytes < tried) return true;  // Another chunk failed at the same size.
    if (dump.slice_bytes <= kSmallestSlice) return false;
    dump.slice_bytes /= 4;
    context_.tracker().Note(
        fmt::format("A session passed its quota on {}, which is now read in smaller pieces.",
                    dump.table->name.Display()));
    return true;
  }

  // Shards take turns in the numbers of a table's chunks, so that no two name a file alike.
  int64_t NumberOf(int64_t turn) const { return turn * shard_.count + shard_.index; }

  CutHints HintsFor(const TableDump& dump) {
    const std::scoped_lock lock(mutex_);
    return {dump.AverageRowBytes(), dump.slice_bytes};
  }

  // By the session that has just opened the table, which is most of what a small one costs.
  bool TryDumpWhole(DumpWorker& worker, TableDump& dump) {
    const std::optional<Chunk> whole = GuessWhole(context_, *dump.table, HintsFor(dump));
    if (!whole) return false;
    try {
      DumpChunk(worker, dump, *whole, 0);  // No other shard has a part of it.
      return true;
    } catch (const GuessedWrong&) {
      worker.file.Discard();
      return false;
    }
  }

  void CutUp(DumpWorker& worker, TableDump& dump, const Span& span) {
    const CutHints hints = HintsFor(dump);
    Cut cut = CutSpan(context_, *worker.session, *dump.table, span, hints);
    std::unique_lock lock(mutex_);
    int64_t turn = dump.turns += std::ssize(cut.chunks);
    lock.unlock();
    journal_.WasCut(*dump.table, span, cut, turn * shard_.count);

    // Last first, since each goes to the head of the queue.
    if (cut.rest) SubmitCut(dump, *cut.rest);
    for (; !cut.chunks.empty(); cut.chunks.pop_back()) {
      Submit(dump, [this, &dump, hints, chunk = std::move(cut.chunks.back()),
                    number = NumberOf(--turn)](DumpWorker& next) {
        const bool too_coarse =
            !context_.traits().streams_rows && SliceBytes(dump) < hints.slice_bytes;
        too_coarse ? CutUp(next, dump, chunk.span) : DumpChunk(next, dump, chunk, number);
      });
    }
  }

  void DumpChunk(DumpWorker& worker, TableDump& dump, const Chunk& chunk, int64_t number) {
    Tracker::Advance counted;
    const auto count = [&](int64_t rows, Bytes bytes) {
      counted.rows += rows;
      counted.bytes += bytes;
      context_.Advance(CountRows(dump, rows, bytes));
    };
    ChunkFiles output(context_, worker.rows, *dump.table, number, count);
    try {
      ChunkReader(context_, *worker.session, *dump.table, SliceBytes(dump), output).Read(chunk);
      output.CloseFile();
      if (!timestamp_.empty() &&
          !context_.dialect().history()->IsAt(worker.session->connection(), timestamp_)) {
        throw Error(Reason::kSourceChanged, "a session lost the snapshot while it read {}",
                    dump.table->name.Display());
      }
    } catch (...) {
      count(-counted.rows, -counted.bytes);
      for (const DataFile& file : output.files()) storage_.Remove(file.stored.name);
      throw;
    }
    journal_.Dumped(*dump.table, chunk.span, number, output.files());
    const std::scoped_lock lock(mutex_);
    dump.dumped->files.insert(dump.dumped->files.end(), output.files().begin(),
                              output.files().end());
  }

  Tracker::Advance CountRows(TableDump& dump, int64_t rows, Bytes bytes) {
    const std::scoped_lock lock(mutex_);
    dump.rows += rows;
    dump.bytes += bytes;
    const double share = static_cast<double>(dump.rows) /
                         static_cast<double>(std::max(dump.table->estimated_rows, dump.rows) + 1);
    const auto work = static_cast<int64_t>(share * static_cast<double>(dump.Work()));
    return {.work = work - std::exchange(dump.work_done, work), .rows = rows, .bytes = bytes};
  }

  static Tracker::Advance FinishTable(TableDump& dump) {
    std::ranges::sort(dump.dumped->files, {},
                      [](const DataFile& file) -> const std::string& { return file.stored.name; });
    return {.work = dump.Work() - dump.work_done, .tables = dump.counts ? 1 : 0};
  }

  JobContext& context_;
  Storage& storage_;
  Journal& journal_;
  std::string timestamp_;
  const Shard shard_ = context_.request().shard;
  std::atomic<bool> left_some_ = false;
  std::deque<DumpWorker> workers_;
  WorkerPool pool_;
  std::mutex mutex_;
};

}  // namespace

// However large the dump, one process must hold the list of its files, and so must an import's.
Bytes LeastSpreadBatch(const std::vector<Table>& tables) {
  constexpr int64_t kMostFiles = 50'000;
  Bytes total = 0;
  for (const Table& table : tables) total += table.estimated_bytes;
  return std::clamp(RoundUpToMiB(total / kMostFiles), BatchBytes(JobKind::kDump, kMinBuffer), kGiB);
}

// A file's entry in the manifest takes about as much memory as three columns do.
int64_t CountEntries(const std::vector<Table>& tables, Bytes batch_bytes) {
  int64_t entries = 0;
  for (const Table& table : tables)
    entries += std::ssize(table.columns) + 3 * (table.estimated_bytes / batch_bytes);
  return entries;
}

void SizeForTables(JobContext& context, const std::vector<Table>& tables) {
  const Bytes batch_bytes =
      context.request().step ? LeastSpreadBatch(tables) : BatchBytes(JobKind::kDump, kMinBuffer);
  context.SizeFor(std::ssize(tables), CountEntries(tables, batch_bytes));
  context.RaiseBatch(batch_bytes);
}

// The rows of a global temporary table are each transaction's own.
bool WriteDefinition(JobContext& context, Connection& connection, PackedWriter& file,
                     Journal& journal, const Table& table, DumpedTable& dumped) {
  const std::string create = context.dialect().MendDefinition(
      connection.FirstRow("SHOW CREATE TABLE " + table.name.Quoted()).at(1));
  const Content content = context.request().dump.content;
  file.Open(SchemaFileName(table.name, content));
  dumped.schema = file.Finish(SchemaFileText(create));
  journal.Begun(table, dumped.schema);
  return content != Content::kSchema && !create.starts_with(kCreateTemporary);
}

bool DumpTables(JobContext& context, Storage& storage, Journal& journal, Snapshot snapshot,
                TableWork work, const Tracker::Advance& elsewhere) {
  return DumpScheduler(context, storage, journal, std::move(snapshot))
      .Run(std::move(work), elsewhere);
}

}  // namespace headroom
