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

}  // namespace

void PrepareIndexes(Attempt& attempt, ServerLink& link, LoaderPool& loaders, const ImportRun& run,
                    std::deque<TableImport>& tables) {
  const bool seeks_duplicates = attempt.request().import.if_duplicate != IfDuplicate::kFail;
  std::vector<TableRecord*> appended;
  std::map<std::string, std::set<std::string>> referenced;  // Its keys are in lower case.
  for (TableImport& table : tables) {
    if (table.lacks_indexes && (table.action == TableAction::kAppend || seeks_duplicates))
      appended.push_back(&table);
    for (const ForeignKey& key : table.foreign_keys)
      referenced[ToLower(key.parent.Quoted())].insert(ToLower(key.parent_columns.at(0)));
  }
  BuildDeferred(attempt, link, loaders, run, appended);
  loaders.ForEach(
      tables,
      [](const TableImport& table) {
        return table.IsNew() && table.size.rows >= kLeastRowsToDefer;
      },
      [&](DumpLoader& loader, TableImport& table) {
        const auto found = referenced.find(ToLower(table.destination.name.Quoted()));
        DeferIndexes(attempt, link, loader, table, table.checkpoint,
                     found == referenced.end() ? std::set<std::string>() : found->second);
      });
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
    loaders.Submit(pool, table, [&](int index) {
      DumpLoader& loader = loaders.LoaderAt(index);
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
            loaders.Run(index, table, [&] {
              DumpLoader& loader = loaders.LoaderAt(index);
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

void BuildIndexes(Attempt& attempt, ServerLink& link, LoaderPool& loaders, const ImportRun& run,
                  std::deque<TableImport>& tables) {
  // Read anew, since a rival attempt may have added to them.
  const std::set<TableName> deferred = ListDeferred(link.control(), run);
  std::vector<TableRecord*> due;
  std::vector<const TableCheckpoint*> checkpoints;
  for (TableImport& table : tables) {
    if (!deferred.contains(table.load_name)) continue;
    due.push_back(&table);
    checkpoints.push_back(&table.checkpoint);
  }
  AdvanceStages(link.control(), checkpoints, TableStage::kIndexing);
  BuildDeferred(attempt, link, loaders, run, due);
}

}  // namespace headroom
