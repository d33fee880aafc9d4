#include "engine/extract/writer/table_dumps.h"

#include <re2/re2.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include "engine/base/locate.h"
#include "engine/dumpfile/layout.h"
#include "engine/extract/chunks/chunk_reader.h"
#include "engine/extract/chunks/chunker.h"
#include "engine/extract/chunks/estimated_ends.h"
#include "engine/extract/chunks/result_pacer.h"
#include "engine/extract/copies/copy_plan.h"
#include "engine/extract/writer/chunk_files.h"
#include "engine/extract/writer/dump_workers.h"
#include "engine/mask/masking_sink.h"
#include "engine/sql/catalog/catalog.h"
#include "engine/sql/catalog/exact_literals.h"

namespace headroom {
namespace {

constexpr Bytes kSmallestSlice = 16 * kKiB;

struct TableDump {
  size_t index;
  const Table* table;
  DumpedTable* dumped;
  // The rest is guarded by the scheduler's mutex.
  Bytes slice_bytes;
  int64_t turns = 0;  // How many turns at numbering chunks have been taken.
  int units_left = 0;
  int64_t rows = 0;
  Bytes bytes = 0;
  int64_t work_done = 0;
  bool reports_done = true;
  // It had wide rows where it was last read, so the next range is measured first.
  bool has_wide_rows = false;
  bool reads_slowly = false;  // A chunk took so long that its pages became young.
  bool sought_highest = false;
  std::optional<std::string> highest;

  int64_t Work() const { return std::max(table->estimated_bytes, 16 * kKiB); }

  // The average is measured once there is something to measure, because statistics can be far off.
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
  DumpScheduler(Attempt& attempt, ServerLink& link, Storage& storage, Journal& journal,
                Snapshot snapshot, const std::vector<Table>& tables)
      : attempt_(attempt),
        link_(link),
        storage_(storage),
        journal_(journal),
        timestamp_(snapshot.timestamp),
        workers_(attempt, link, storage, std::move(snapshot), tables) {}

  bool Run(TableWork work, const Tracker::Advance& other_work) {
    std::vector<TableDump> dumps;
    int64_t total = other_work.work;
    for (size_t i = 0; i < work.tables.size(); ++i) {
      total += dumps
                   .emplace_back(
                       TableDump{i, &work.tables[i], &work.dumped[i], link_.plan().buffer_bytes})
                   .Work();
    }
    attempt_.tracker().SetTotals(
        other_work.tables + std::ranges::count(work.progress, true, &TableProgress::reports_done),
        total);
    attempt_.tracker().AddEarlier(other_work);
    for (TableDump& dump : dumps) Start(dump, work.progress[dump.index]);
    work.progress = {};
    workers_.Run();
    return !left_some_;
  }

 private:
  using Step = DumpWorkers::Step;
  using Clock = std::chrono::steady_clock;

  void Start(TableDump& dump, const TableProgress& earlier) {
    dump.has_wide_rows =
        dump.table->estimated_rows > 0 && dump.AverageRowBytes() > link_.plan().buffer_bytes / 4;
    if (!earlier.begun) {
      Submit(dump, [this, &dump](DumpWorker& worker) {
        const bool has_rows = WriteDefinition(attempt_, link_, worker.session->connection(),
                                              worker.file, journal_, *dump.table, *dump.dumped);
        if (has_rows && TryDumpWhole(worker, dump)) return;
        for (const Span& span : SpansOf(*dump.table)) {
          has_rows ? SubmitCut(dump, span) : journal_.Dumped(*dump.table, span, 0, {});
        }
      });
      return;
    }
    dump.turns = (earlier.chunks + shard_.count - 1) / shard_.count;
    dump.reports_done = earlier.reports_done;
    attempt_.tracker().AddEarlier(CountRows(dump, dump.dumped->Rows(), dump.dumped->DataBytes()));
    for (const Span& span : earlier.pending) SubmitCut(dump, span);
    if (earlier.pending.empty()) attempt_.tracker().AddEarlier(FinishTable(dump));
  }

  void Submit(TableDump& dump, Step step) {
    {
      const std::scoped_lock lock(mutex_);
      ++dump.units_left;
    }
    workers_.Submit(dump.index, [this, &dump, step = std::move(step)](DumpWorker& worker) {
      Locating({dump.table->name.Display()}, [&] {
        for (int tries = 0; !TryStep(worker, dump, step, tries);) ++tries;
      });
      const std::scoped_lock lock(mutex_);
      if (--dump.units_left == 0) attempt_.tracker().Add(FinishTable(dump));
    });
  }

  void SubmitCut(TableDump& dump, const Span& span, bool measures = false) {
    Submit(dump, [this, &dump, span, measures](DumpWorker& worker) {
      CutUp(worker, dump, span, measures);
    });
  }

  bool TryStep(DumpWorker& worker, TableDump& dump, const Step& step, int tries) {
    const Bytes slice_bytes = SliceBytes(dump);
    try {
      step(worker);
      return true;
    } catch (const LeftToFinish&) {
      attempt_.tracker().Note(link_.planner().LeftToFinishNote(dump.table->name));
      return Leave(worker);
    } catch (const WorkerLost&) {
      worker.file.Discard();
      worker.session.reset();
      throw;
    } catch (const SqlError& error) {
      if (WasAlteredSincePrepare(error)) return Leave(worker);
      worker.file.Discard();
      const std::string table = dump.table->name.Display();
      const std::string text =
          attempt_.request().dump.IsMasked() ? WithoutQuotes(error) : error.what();
      const Error cause = Located({error.reason(), "cannot dump {}: {}", table, text}, {table});
      if (error.code() == kSqlLockWaitTimeout) throw TableIsBusy{cause};
      const bool may_pass =
          error.reason() == Reason::kQuotaExceeded
              ? Shrink(dump, slice_bytes)
              : error.reason() == Reason::kTransientError && attempt_.BackOff(tries);
      if (!may_pass && error.reason() != Reason::kServerLost) throw Error(cause);
      if (error.ended_connection()) {
        worker.session.reset();
        throw WorkerLost{std::make_exception_ptr(cause)};
      }
    }
    // In case the error ended the session's view of the past.
    if (!timestamp_.empty())
      link_.dialect().history()->Enter(worker.session->connection(), timestamp_);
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
    return attempt_.IsShard() && timestamp_.empty() &&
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
    attempt_.tracker().Note(
        fmt::format("A session passed its quota on {}, which is now read in smaller pieces.",
                    dump.table->name.Display()));
    return true;
  }

  // Shards take turns in the numbers of a table's chunks, so that no two name a file alike.
  int64_t NumberOf(int64_t turn) const { return turn * shard_.count + shard_.index; }

  CutHints HintsFor(const TableDump& dump) {
    const std::scoped_lock lock(mutex_);
    const LookAhead ahead =
        LookAheadFor(*dump.table, link_.plan(), link_.planner().costs().buffer_pool,
                     attempt_.request().pace.throttle.bytes_per_second.has_value());
    // After a session has passed its quota, only a range with a known end can be read in slices.
    const bool shrunk = dump.slice_bytes < link_.plan().buffer_bytes;
    return {.average_row_bytes = dump.AverageRowBytes(),
            .slice_bytes = dump.slice_bytes,
            .guesses_narrow = !shrunk && !dump.has_wide_rows,
            .reads_through = !shrunk && (!ahead.walks || (ahead.bytes > 0 && dump.reads_slowly)),
            .ahead_bytes = ahead.bytes};
  }

  // This runs on the session that has just opened the table, since opening is most of what a small
  // one costs.
  bool TryDumpWhole(DumpWorker& worker, TableDump& dump) {
    const std::optional<Chunk> whole = GuessWhole(link_, *dump.table, HintsFor(dump));
    if (!whole) return false;
    try {
      DumpChunk(worker, dump, *whole, 0);  // No other shard has a part of it.
      return true;
    } catch (const EstimateExceeded&) {
      worker.file.Discard();
      return false;
    }
  }

  std::optional<std::string> HighestOf(DumpWorker& worker, TableDump& dump) {
    std::unique_lock lock(mutex_);
    if (std::exchange(dump.sought_highest, true)) return dump.highest;
    lock.unlock();
    std::optional<std::string> highest;
    {
      const auto ticket = worker.session->Admit(link_.planner().NarrowCost());
      highest = ReadHighest(worker.session->connection(), *dump.table);
    }
    lock.lock();
    return dump.highest = highest;
  }

  void CutUp(DumpWorker& worker, TableDump& dump, const Span& span, bool measures = false) {
    const Clock::time_point start = Clock::now();
    CutHints hints = HintsFor(dump);
    if (hints.ahead_bytes > 0 && link_.plan().threads > 1) hints.highest = HighestOf(worker, dump);
    hints.guesses_narrow = hints.guesses_narrow && !measures;
    Cut cut = CutSpan(link_, *worker.session, *dump.table, span, hints);
    std::unique_lock lock(mutex_);
    if (!hints.guesses_narrow) dump.has_wide_rows = HasWideRows(cut);
    int64_t turn = dump.turns += std::ssize(cut.chunks);
    lock.unlock();
    journal_.WasCut(*dump.table, span, cut, turn * shard_.count);

    // They are submitted in reverse, since each goes to the head of the queue.
    if (cut.rest) SubmitCut(dump, *cut.rest);
    for (; !cut.chunks.empty(); cut.chunks.pop_back()) {
      Submit(dump, [this, &dump, hints, start, chunk = std::move(cut.chunks.back()),
                    turn = --turn](DumpWorker& next) {
        const bool cannot_shrink = !link_.traits().streams_rows || chunk.limit > 0 ||
                                   chunk.segments.front().guessed_narrow;
        if (cannot_shrink && SliceBytes(dump) < hints.slice_bytes)
          return CutUp(next, dump, chunk.span);
        // This is a step of its own, since this one must not run again once it has given back its
        // number.
        if (!TryDumpChunk(next, dump, chunk, turn))
          return SubmitCut(dump, chunk.span, /*measures=*/true);
        const std::scoped_lock again(mutex_);
        if (chunk.walked && Clock::now() - start > std::chrono::seconds(1))
          dump.reads_slowly = true;
      });
    }
  }

  bool HasWideRows(const Cut& cut) const {
    return std::ranges::any_of(cut.chunks, [&](const Chunk& chunk) {
      return std::ranges::any_of(chunk.segments, [&](const Segment& segment) {
        return segment.widest_scanned > link_.plan().buffer_bytes;
      });
    });
  }

  // Returns false if it met a wide row that was not measured.
  bool TryDumpChunk(DumpWorker& worker, TableDump& dump, const Chunk& chunk, int64_t turn) {
    try {
      DumpChunk(worker, dump, chunk, NumberOf(turn));
      return true;
    } catch (const EstimateExceeded&) {
      worker.file.Discard();
      const std::scoped_lock lock(mutex_);
      if (dump.turns == turn + 1) --dump.turns;
      return false;
    }
  }

  void DumpChunk(DumpWorker& worker, TableDump& dump, const Chunk& chunk, int64_t number) {
    std::optional<Key> end;
    Tracker::Advance counted;
    const Clock::time_point start = Clock::now();
    ResultPacer pacer(attempt_.request().pace.throttle.bytes_per_second.value_or(kGiB),
                      link_.plan().threads);
    const auto pay = [&](Bytes bytes) {
      attempt_.throttle().PayFor(bytes, workers_.IsWanted(dump.index));
    };
    const auto count = [&](int64_t rows, Bytes bytes) {
      counted.rows += rows;
      counted.bytes += bytes;
      attempt_.tracker().Add(CountRows(dump, rows, bytes));
      if (bytes > 0) pay(pacer.InResult(bytes, Clock::now() - start));
    };
    ChunkFiles output(attempt_, link_, worker.rows, *dump.table, number, count);
    try {
      std::optional<MaskingSink> masking;
      if (!dump.table->masks.empty())
        masking.emplace(*dump.table, attempt_.request().mask_key, output);
      RowSink& sink = masking ? static_cast<RowSink&>(*masking) : output;
      end = ChunkReader(link_, *worker.session, *dump.table, SliceBytes(dump), sink).Read(chunk);
      output.CloseFile();
      while (const Bytes bytes = pacer.Next()) pay(bytes);
      const History* history = link_.dialect().history();
      if (!timestamp_.empty() && history->IsFragile() &&
          !history->IsAt(worker.session->connection(), timestamp_)) {
        throw Error(Reason::kSourceChanged, "a session lost the snapshot while it read {}",
                    dump.table->name.Display());
      }
    } catch (...) {
      count(-counted.rows, -counted.bytes);
      for (const DataFile& file : output.files()) storage_.Remove(file.stored.name);
      throw;
    }
    Span done = chunk.span;
    if (end) {
      Span rest = chunk.span;
      rest.after = done.through = *end;
      // Its last row may be the span's last.
      if (done != chunk.span) {
        journal_.WasCut(*dump.table, chunk.span, {{{done}}, rest}, number + 1);
        SubmitCut(dump, rest);
      }
    }
    journal_.Dumped(*dump.table, done, number, output.files());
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

  Tracker::Advance FinishTable(TableDump& dump) {
    workers_.Finish(dump.index);
    std::ranges::sort(dump.dumped->files, {},
                      [](const DataFile& file) -> const std::string& { return file.stored.name; });
    return {.work = dump.Work() - dump.work_done, .tables = dump.reports_done ? 1 : 0};
  }

  Attempt& attempt_;
  ServerLink& link_;
  Storage& storage_;
  Journal& journal_;
  std::string timestamp_;
  const Shard shard_ = attempt_.request().shard;
  std::atomic<bool> left_some_ = false;
  DumpWorkers workers_;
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

void SizeForTables(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables) {
  const Bytes batch_bytes =
      attempt.request().step ? LeastSpreadBatch(tables) : BatchBytes(JobKind::kDump, kMinBuffer);
  link.planner().SizeFor(std::ssize(tables), CountEntries(tables, batch_bytes), ShapesOf(tables));
  link.planner().RaiseBatch(batch_bytes);
}

// The rows of a global temporary table are each transaction's own.
bool WriteDefinition(Attempt& attempt, ServerLink& link, Connection& connection, PackedWriter& file,
                     Journal& journal, const Table& table, DumpedTable& dumped) {
  std::string create =
      WithExactLiterals(link.dialect().RepairDefinition(ShowCreateTable(connection, table.name)),
                        table.exact_literals);
  for (size_t i = 0; i < table.masks.size(); ++i) {
    // The next id tells the highest real one.
    if (table.columns[i].auto_increment && table.masks[i].kind != MaskKind::kKeep)
      RE2::Replace(&create, R"((\n\) ENGINE=\w+.*?) AUTO_INCREMENT=\d+)", "\\1");
  }
  const Content content = attempt.request().dump.content;
  file.Open(SchemaFileName(table.name, content));
  dumped.schema = file.Finish(SchemaFileText(create));
  journal.Begun(table, dumped.schema);
  return content != Content::kSchema && !create.starts_with(kCreateTemporary);
}

bool DumpTables(Attempt& attempt, ServerLink& link, Storage& storage, Journal& journal,
                Snapshot snapshot, TableWork work, const Tracker::Advance& other_work) {
  DumpScheduler scheduler(attempt, link, storage, journal, std::move(snapshot), work.tables);
  return scheduler.Run(std::move(work), other_work);
}

}  // namespace headroom
