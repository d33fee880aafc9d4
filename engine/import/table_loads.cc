#include "engine/import/table_loads.h"

#include <algorithm>

#include "engine/import/deferred_indexes.h"
#include "engine/import/index_choice.h"
#include "engine/import/load_order.h"
#include "engine/import/table_steps.h"

namespace headroom {
namespace {

std::vector<Bytes> RetainedByFile(const JobContext& context, const TableImport& table) {
  std::vector<Bytes> retained;
  retained.reserve(table.counted_rows.size());
  for (const DataFile& file : table.checkpoint.source().files) {
    retained.push_back(file.widest_row > context.plan().buffer_bytes &&
                               !table.elsewhere.contains(retained.size())
                           ? context.costs().Retained(WidePath::kLoadData, file.widest_row)
                           : 0);
  }
  return retained;
}

void BuildIndexes(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables) {
  if (tables.empty()) return;
  // Read anew, since a rival attempt may have added to them.
  const std::set<TableName> deferred =
      ListDeferred(context.control(), tables.front().checkpoint.run());
  const auto is_due = [&](const TableImport& table) {
    return deferred.contains(table.checkpoint.destination());
  };
  if (std::ranges::none_of(tables, is_due)) return;
  context.tracker().SetStage("Indexing");
  crew.ForEach(tables, is_due, std::bind_front(BuildDeferred, std::ref(context)), Work::kIndexing);
}

}  // namespace

void DeferNewIndexes(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables) {
  crew.ForEach(
      tables,
      [](const TableImport& table) {
        return table.IsNew() && table.Size().rows >= kLeastRowsToDefer;
      },
      std::bind_front(DeferIndexes, std::ref(context)));
}

void LoadRows(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables) {
  Tracker& tracker = context.tracker();
  tracker.SetStage("Loading");
  WorkerPool pool = context.NewPool();
  std::vector<std::vector<Bytes>> retained(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    TableImport& table = tables[i];
    if (table.stage != TableStage::kLoading || table.loaded_at_once) continue;
    table.files_left = table.counted_rows.size() - table.elsewhere.size();
    if (table.transactional && table.files_left > 0) {
      retained[i] = RetainedByFile(context, table);
      continue;
    }
    crew.Submit(pool, table, [&](ImportWorker& worker) {
      if (!table.transactional) LoadWholeTable(context, worker, table);
      if (table.IsNew()) CloseTable(context, worker.connection(), table.checkpoint.destination());
      tracker.Add({.tables = table.counts ? 1 : 0});
    });
  }
  for (Lane& lane : OrderLoads(retained, context.retention().budget(), context.plan().threads)) {
    std::erase_if(lane, [&](const FilePlace& place) {
      return tables[place.table].elsewhere.contains(place.file);
    });
    if (lane.empty()) continue;
    const TableImport& first = tables[lane.front().table];
    const Bytes cost =
        first.Weight() + 8 * first.checkpoint.source().files[lane.front().file].widest_row;
    // A lane that passes to another worker goes on from the file that it had reached.
    pool.Submit(
        [&, lane = std::move(lane), next = size_t{0}](int index) mutable {
          for (; next < lane.size(); ++next) {
            TableImport& table = tables[lane[next].table];
            crew.Run(index, table, [&](ImportWorker& worker) {
              worker.LoadFile(table, lane[next].file);
              if (table.files_left == 1 && table.IsNew())
                CloseTable(context, worker.connection(), table.checkpoint.destination());
            });
            if (--table.files_left == 0 && table.counts) tracker.Add({.tables = 1});
          }
        },
        cost);
  }
  context.Run(pool);
}

void LoadTables(JobContext& context, ImportCrew& crew, std::deque<TableImport>& tables) {
  try {
    DeferNewIndexes(context, crew, tables);
    LoadRows(context, crew, tables);
    BuildIndexes(context, crew, tables);
  } catch (const Error&) {
    NoteMissingIndexes(context.tracker(), tables);
    throw;
  }
}

}  // namespace headroom
