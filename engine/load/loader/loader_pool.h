#pragma once

#include <deque>
#include <functional>

#include "engine/load/loader/dump_loader.h"
#include "engine/load/loader/loaders.h"

namespace headroom {

// The loaders of the files that one manifest lists.
class LoaderPool : public Loaders {
 public:
  LoaderPool(Attempt& attempt, ServerLink& link, const Storage& storage, const Manifest& manifest)
      : Loaders(attempt, link, [this, &storage, &manifest] {
          return std::make_unique<DumpLoader>(attempt_, link_, storage, manifest, may_load_data_);
        }) {}

  DumpLoader& LoaderAt(int index) { return dynamic_cast<DumpLoader&>(At(index)); }

  using Predicate = std::function<bool(const TableImport&)>;
  using Task = std::function<void(DumpLoader&, TableImport&)>;

  // Returns once every wanted table has had its step.
  void ForEach(std::deque<TableImport>& tables, const Predicate& wanted, const Task& step) {
    WorkerPool pool = attempt_.NewPool(link_.plan().threads);
    for (TableImport& table : tables) {
      if (wanted(table)) Submit(pool, table, [&](int index) { step(LoaderAt(index), table); });
    }
    link_.Run(pool);
  }

  // On a server whose LOAD DATA may commit, it finds out by the run's checkpoint tables.
  void TryLoadData(const ImportRun& run) {
    if (!link_.traits().unreliable_load_data || !LoadDataRollsBack(link_.control(), run)) return;
    may_load_data_ = true;
    CloseAll();
  }

 private:
  bool may_load_data_ = !link_.traits().unreliable_load_data;
};

}  // namespace headroom
