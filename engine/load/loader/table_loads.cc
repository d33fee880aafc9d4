#include "engine/load/loader/table_loads.h"

#include <algorithm>

#include "engine/load/plan/index_choice.h"
#include "engine/load/plan/load_order.h"
#include "engine/load/target/deferred_indexes.h"
#include "engine/load/target/table_setup.h"

namespace headroom {
namespace {

std::vector<Bytes> RetainedByFile(const ServerLink& link, const TableImport& table) {
  std::vector<Bytes> retained;
  retained.reserve(table.counted_rows.size());
  for (const DataFile& file : table.source.files) {
    retained.push_back(file.widest_row > link.plan().buffer_bytes &&
                               !table.other_shards_files.contains(retained.size())
                           ? link.planner().costs().Retained(WidePath::kLoadData, file.widest_row)
                           : 0);
  }
  return retained;
}

void BuildIndexes(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
                  std::deque<TableImport>& tables) {
  if (tables.empty()) return;
  // Read anew, since a rival attempt may have added to them.
  const std::set<TableName> deferred =
      ListDeferred(link.control(), tables.front().checkpoint.run());
  const auto is_due = [&](const TableImport& table) { return deferred.contains(table.load_name); };
  if (std::ranges::none_of(tables, is_due)) return;
  attempt.tracker().SetStage("Indexing");
  loaders.ForEach(tables, is_due, std::bind_front(BuildDeferred, std::ref(attempt), std::ref(link)),
                  Work::kIndexing);
}

}  // namespace

void DeferNewIndexes(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
                     std::deque<TableImport>& tables) {
  loaders.ForEach(
      tables,
      [](const TableImport& table) {
        return table.IsNew() && table.size.rows >= kLeastRowsToDefer;
      },
      std::bind_front(DeferIndexes, std::ref(attempt), std::ref(link)));
}

void LoadRows(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
              std::deque<TableImport>& tables) {
  Tracker& tracker = attempt.tracker();
  tracker.SetStage("Loading");
  WorkerPool pool = attempt.NewPool(link.plan().threads);
  std::vector<std::vector<Bytes>> retained(tables.size());
  for (size_t i = 0; i < tables.size(); ++i) {
    TableImport& table = tables[i];
    if (table.stage != TableStage::kLoading || table.loaded_at_once) continue;
    table.files_left = table.counted_rows.size() - table.other_shards_files.size();
    if (table.transactional && table.files_left > 0) {
      retained[i] = RetainedByFile(link, table);
      continue;
    }
    loaders.Submit(pool, table, [&](DumpLoader& loader) {
      if (!table.transactional) LoadWholeTable(attempt, link, loader, table);
      CloseIfNew(link, loader, table);
      tracker.Add({.tables = table.reports_done ? 1 : 0});
    });
  }
  for (Lane& lane : OrderLoads(retained, link.retained_memory().budget(), link.plan().threads)) {
    std::erase_if(lane, [&](const FilePlace& place) {
      return tables[place.table].other_shards_files.contains(place.file);
    });
    if (lane.empty()) continue;
    const TableImport& first = tables[lane.front().table];
    const Bytes cost = first.Weight() + 8 * first.source.files[lane.front().file].widest_row;
    // A lane that passes to another loader goes on from the file that it had reached.
    pool.Submit(
        [&, lane = std::move(lane), next = size_t{0}](int index) mutable {
          for (; next < lane.size(); ++next) {
            TableImport& table = tables[lane[next].table];
            loaders.Run(index, table, [&](DumpLoader& loader) {
              loader.LoadFile(table, lane[next].file);
              if (table.files_left == 1) CloseIfNew(link, loader, table);
            });
            if (--table.files_left == 0 && table.reports_done) tracker.Add({.tables = 1});
          }
        },
        cost);
  }
  link.Run(pool);
}

void LoadTables(Attempt& attempt, ServerLink& link, LoaderPool& loaders,
                std::deque<TableImport>& tables) {
  try {
    DeferNewIndexes(attempt, link, loaders, tables);
    LoadRows(attempt, link, loaders, tables);
    BuildIndexes(attempt, link, loaders, tables);
  } catch (const Error&) {
    NoteMissingIndexes(attempt.tracker(), tables);
    throw;
  }
}

}  // namespace headroom
