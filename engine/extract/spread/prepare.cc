#include "engine/extract/spread/prepare.h"

#include <deque>
#include <mutex>

#include "engine/base/locate.h"
#include "engine/extract/chunks/queries.h"
#include "engine/extract/spread/share.h"
#include "engine/extract/spread/splitter.h"
#include "engine/sizing/shard_balance.h"

namespace headroom {
namespace {

// Runs `step` for each wanted table, on the workers of the snapshot's sessions.
void ForEachTable(Attempt& attempt, ServerLink& link, const std::vector<Table>& tables,
                  const std::function<bool(size_t table)>& wanted,
                  const std::function<void(int worker, size_t table)>& step) {
  WorkerPool pool = attempt.NewPool(link.plan().threads);
  for (size_t table = 0; table < tables.size(); ++table) {
    if (!wanted(table)) continue;
    pool.Submit([&, table](int worker) {
      Locating({tables[table].name.Display()}, [&] { step(worker, table); });
    });
  }
  link.Run(pool);
}

// Statistics call a table empty for a while after it was loaded, and its rows short for longer. One
// that is empty costs nothing to count.
void MeasureUnknown(Attempt& attempt, ServerLink& link, Snapshot& snapshot,
                    std::vector<Table>& tables, const TableWork& work) {
  const auto lacks_bytes = [](const Table& table) {
    return EstimateBytes(table) > table.estimated_bytes;
  };
  ForEachTable(
      attempt, link, tables,
      [&](size_t i) {
        return BytesLeft(work, i) > 0 && (tables[i].estimated_rows == 0 || lacks_bytes(tables[i]));
      },
      [&](int worker, size_t i) {
        Table& table = tables[i];
        Session& session = *snapshot.sessions[worker];
        const auto ticket = session.Admit(link.planner().NarrowCost());
        if (table.estimated_rows == 0)
          table.estimated_rows = session.connection().Integer(CountQuery({table}));
        if (lacks_bytes(table))
          table.estimated_bytes =
              table.estimated_rows * session.connection().Integer(RowBytesQuery({table}));
      });
}

std::map<size_t, std::vector<SizedSpan>> CutLargeTables(Attempt& attempt, ServerLink& link,
                                                        Storage& storage, Journal& journal,
                                                        Snapshot& snapshot, TableWork& work) {
  Bytes total = 0;
  for (size_t table = 0; table < work.tables.size(); ++table) total += BytesLeft(work, table);
  const Bytes unit = UnitBytes(total, link.planner().shard_plan().pods);

  std::deque<PackedWriter> files;
  for (size_t worker = 0; worker < snapshot.sessions.size(); ++worker)
    files.emplace_back(storage, attempt.request().dump.compression, attempt.budget(),
                       attempt.request().Recipients());
  std::mutex mutex;
  std::map<size_t, std::vector<SizedSpan>> cut;
  const auto cut_table = [&](int worker, size_t index) {
    const Table& table = work.tables[index];
    TableProgress& progress = work.progress[index];
    Session& session = *snapshot.sessions[worker];
    if (!progress.begun) {
      if (!WriteDefinition(attempt, link, session.connection(), files[worker], journal, table,
                           work.dumped[index]))
        return;  // Its shard begins it anew.
      progress = {true, SpansOf(table)};
    }
    // The shares would have to hold the keys at which it is cut.
    const auto parts =
        SplitSpans(link, session, journal.HidesKeysOf(table) ? Table{.name = table.name} : table,
                   progress.pending, BytesLeft(work, index), unit);
    std::vector<SizedSpan> all;
    for (size_t i = 0; i < parts.size(); ++i) {
      Cut spans;
      for (const SizedSpan& part : parts[i]) spans.chunks.push_back({all.emplace_back(part).span});
      if (parts[i].size() > 1) journal.WasCut(table, progress.pending[i], spans, progress.chunks);
    }
    const std::scoped_lock lock(mutex);
    cut[index] = std::move(all);
  };
  ForEachTable(
      attempt, link, work.tables, [&](size_t table) { return BytesLeft(work, table) > unit; },
      cut_table);
  return cut;
}

}  // namespace

void RequireSpreadable(const Attempt& attempt, const ServerLink& link) {
  const DumpOptions& options = attempt.request().dump;
  // With no folder it is only a plan, which is told no consistency.
  if (!attempt.request().step || attempt.request().location.empty() ||
      link.dialect().history() != nullptr || options.consistency == Consistency::kNone ||
      options.content == Content::kSchema) {
    return;
  }
  throw Error(Reason::kInvalidSpec,
              "a consistent dump of {} cannot span pods, because its snapshot exists only in the "
              "sessions that started it; set parallelism to 1, or consistency to none if nothing "
              "writes to the tables meanwhile",
              link.dialect().name());
}

void AssignShares(Attempt& attempt, ServerLink& link, Storage& storage, Journal& journal,
                  const JournalHead& head, Snapshot snapshot, std::vector<Table>& tables,
                  std::vector<DumpedTable>& dumped, std::vector<TableProgress> progress) {
  const int shards = link.planner().shard_plan().pods;
  TableWork work{tables, dumped, std::move(progress)};
  std::map<size_t, std::vector<SizedSpan>> cut;
  if (attempt.request().dump.content == Content::kSchema) {
    for (Table& table : tables) table.estimated_rows = table.estimated_bytes = 0;
  } else if (shards > 1) {
    MeasureUnknown(attempt, link, snapshot, tables, work);
    cut = CutLargeTables(attempt, link, storage, journal, snapshot, work);
  }
  storage.Sync();  // A shard's journal speaks of spans that the dump's must have.
  const std::string server = link.traits().has_instances ? "" : ReadServerIdentity(link.control());
  WriteShares(storage, {head, server, LeastSpreadBatch(tables)}, work,
              AssignUnits(work, cut, shards), attempt.request().dump.where);
}

}  // namespace headroom
