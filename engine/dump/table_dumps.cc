#include "engine/dump/table_dumps.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "engine/dump/chunk_dumper.h"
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
  int units_left = 0;
  int64_t chunks = 0;
  int64_t rows = 0;
  Bytes bytes = 0;
  int64_t work_done = 0;

  int64_t Work() const { return std::max(table->estimated_bytes, 16 * kKiB); }

  // Measured once there is something to measure, because statistics can be far off.
  Bytes AverageRowBytes() const {
    if (rows > 0) return bytes / rows;
    if (table->estimated_rows > 0) return table->estimated_bytes / table->estimated_rows;
    return std::min(table->MaxRowBytes(), kKiB);
  }
};

// A table's first unit writes its definition. Each cut then submits the chunks that it found, and
// the next cut, so that one table spreads over all workers.
class DumpScheduler {
 public:
  DumpScheduler(JobContext& context, Storage& storage,
                std::vector<std::unique_ptr<Session>> sessions)
      : context_(context), pool_(context.NewPool()) {
    for (auto& session : sessions) workers_.emplace_back(context, storage, std::move(session));
  }

  void Run(const std::vector<Table>& tables, std::vector<DumpedTable>& dumped) {
    std::vector<TableDump> dumps;
    int64_t work = 0;
    for (size_t i = 0; i < tables.size(); ++i) {
      work += dumps.emplace_back(TableDump{&tables[i], &dumped[i], context_.plan().buffer_bytes})
                  .Work();
    }
    context_.tracker().SetTotals(std::ssize(tables), work);
    std::ranges::stable_sort(dumps, {}, &TableDump::Work);
    for (TableDump& dump : dumps) {
      Submit(dump, [this, &dump](DumpWorker& worker) {
        WriteDefinition(worker, dump);
        CutAfter(worker, dump, {});
      });
    }
    context_.Run(pool_);
  }

 private:
  using Step = std::function<void(DumpWorker&)>;

  void Submit(TableDump& dump, Step step) {
    {
      const std::scoped_lock lock(mutex_);
      ++dump.units_left;
    }
    pool_.SubmitFirst([this, &dump, step = std::move(step)](int worker) {
      while (!TryStep(workers_[worker], dump, step)) {
      }
      FinishUnit(dump);
    });
  }

  bool TryStep(DumpWorker& worker, TableDump& dump, const Step& step) {
    const Bytes slice_bytes = SliceBytes(dump);
    try {
      step(worker);
      return true;
    } catch (const WorkerLost&) {
      worker.file.Discard();
      worker.session.reset();
      throw;
    } catch (const SqlError& error) {
      worker.file.Discard();
      const Error cause(error.reason(), "cannot dump {}: {}", dump.table->name.Display(),
                        error.what());
      const bool shrunk = error.reason() == Reason::kQuotaExceeded && Shrink(dump, slice_bytes);
      if (!shrunk && error.reason() != Reason::kServerLost) throw Error(cause);
      if (!error.ended_connection()) return false;
      worker.session.reset();
      throw WorkerLost{std::make_exception_ptr(cause)};
    }
  }

  Bytes SliceBytes(const TableDump& dump) {
    const std::scoped_lock lock(mutex_);
    return dump.slice_bytes;
  }

  // A streamed SELECT holds one row at a time, so only smaller slices make it cheaper.
  bool Shrink(TableDump& dump, Bytes tried) {
    const std::scoped_lock lock(mutex_);
    if (dump.slice_bytes < tried) return true;  // Another chunk failed at the same size.
    if (dump.slice_bytes <= kSmallestSlice) return false;
    dump.slice_bytes /= 4;
    context_.tracker().Note(
        fmt::format("A session passed its quota on {}, which is now read in smaller slices.",
                    dump.table->name.Display()));
    return true;
  }

  static void WriteDefinition(DumpWorker& worker, TableDump& dump) {
    const TableName& name = dump.table->name;
    const std::string create =
        worker.session->connection().FirstRow("SHOW CREATE TABLE " + name.Quoted()).at(1);
    worker.file.Open(SchemaFileName(name));
    dump.dumped->schema = worker.file.Finish(SchemaFileText(create));
  }

  void CutAfter(DumpWorker& worker, TableDump& dump, const Key& after) {
    std::unique_lock lock(mutex_);
    const Bytes average = dump.AverageRowBytes();
    lock.unlock();
    Cut cut = CutTable(context_, *worker.session, *dump.table, after, average);
    lock.lock();
    int64_t number = dump.chunks += std::ssize(cut.chunks);
    lock.unlock();

    // Last first, since each goes to the head of the queue.
    if (cut.rest) {
      Submit(dump, [this, &dump, rest = std::move(*cut.rest)](DumpWorker& next) {
        CutAfter(next, dump, rest);
      });
    }
    for (; !cut.chunks.empty(); cut.chunks.pop_back()) {
      Submit(dump, [this, &dump, chunk = std::move(cut.chunks.back()),
                    number = --number](DumpWorker& next) { DumpChunk(next, dump, chunk, number); });
    }
  }

  void DumpChunk(DumpWorker& worker, TableDump& dump, const Chunk& chunk, int64_t number) {
    const Bytes slice_bytes = SliceBytes(dump);
    Tracker::Advance counted;
    ChunkDumper dumper(context_, *worker.session, worker.rows, *dump.table, number, slice_bytes,
                       [&](int64_t rows, Bytes bytes) {
                         counted.rows += rows;
                         counted.bytes += bytes;
                         CountRows(dump, rows, bytes);
                       });
    try {
      const std::vector<DataFile> files = dumper.Dump(chunk);
      const std::scoped_lock lock(mutex_);
      dump.dumped->files.insert(dump.dumped->files.end(), files.begin(), files.end());
    } catch (...) {
      CountRows(dump, -counted.rows, -counted.bytes);
      throw;
    }
  }

  void CountRows(TableDump& dump, int64_t rows, Bytes bytes) {
    const std::scoped_lock lock(mutex_);
    dump.rows += rows;
    dump.bytes += bytes;
    const double share = static_cast<double>(dump.rows) /
                         static_cast<double>(std::max(dump.table->estimated_rows, dump.rows) + 1);
    const auto work = static_cast<int64_t>(share * static_cast<double>(dump.Work()));
    context_.tracker().Add(
        {.work = work - std::exchange(dump.work_done, work), .rows = rows, .bytes = bytes});
  }

  void FinishUnit(TableDump& dump) {
    const std::scoped_lock lock(mutex_);
    if (--dump.units_left > 0) return;
    std::ranges::sort(dump.dumped->files, {},
                      [](const DataFile& file) -> const std::string& { return file.stored.name; });
    context_.tracker().Add({.work = dump.Work() - dump.work_done, .tables = 1});
  }

  JobContext& context_;
  std::deque<DumpWorker> workers_;
  WorkerPool pool_;
  std::mutex mutex_;
};

}  // namespace

void DumpTables(JobContext& context, Storage& storage,
                std::vector<std::unique_ptr<Session>> sessions, const std::vector<Table>& tables,
                std::vector<DumpedTable>& dumped) {
  DumpScheduler(context, storage, std::move(sessions)).Run(tables, dumped);
}

}  // namespace headroom
