#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "engine/base/locate.h"
#include "engine/load/loader/dump_loader.h"

namespace headroom {

// Holds a loader for each thread of the adopted plan, and makes each when it is first needed.
class LoaderPool {
 public:
  LoaderPool(Attempt& attempt, ServerLink& link, const Storage& storage, const Manifest& manifest)
      : attempt_(attempt),
        link_(link),
        storage_(storage),
        manifest_(manifest),
        loaders_(link.plan().threads) {}

  DumpLoader& LoaderAt(int index) {
    auto& loader = loaders_[index];
    if (!loader)
      loader = std::make_unique<DumpLoader>(attempt_, link_, storage_, manifest_, may_load_data_);
    return *loader;
  }

  // `step` runs as DumpLoader::Retrying() says. `table` names it in errors, and must outlive it.
  void Run(int index, const TableImport& table, const std::function<void(DumpLoader&)>& step) {
    DumpLoader& loader = LoaderAt(index);
    const std::string name = table.destination.Display();
    try {
      Locating({name}, [&] { loader.Retrying(name, [&] { step(loader); }); });
    } catch (const LeftToFinish&) {
      attempt_.tracker().Note(link_.planner().LeftToFinishNote(table.destination.name));
    }
  }

  void Submit(WorkerPool& pool, const TableImport& table, std::function<void(DumpLoader&)> step) {
    pool.Submit([this, &table, step = std::move(step)](int index) { Run(index, table, step); },
                table.Weight());
  }

  using Predicate = std::function<bool(const TableImport&)>;
  using Task = std::function<void(DumpLoader&, TableImport&)>;

  // Returns once every wanted table has had its step.
  void ForEach(std::deque<TableImport>& tables, const Predicate& wanted, const Task& step,
               Work work = Work::kOther) {
    WorkerPool pool = attempt_.NewPool(link_.plan().threads);
    for (TableImport& table : tables) {
      if (wanted(table)) Submit(pool, table, [&](DumpLoader& loader) { step(loader, table); });
    }
    link_.Run(pool, work);
  }

  // Closes the loaders' sessions and frees their memory. No pool may be running during this or the
  // calls below.
  void CloseAll() {
    for (auto& loader : loaders_) loader.reset();
  }

  // Does the same, but returns the first loader's session, whose tables the server has open.
  std::unique_ptr<Session> CloseAllButOneSession() {
    std::unique_ptr<Session> session = loaders_.front() ? loaders_.front()->TakeSession() : nullptr;
    CloseAll();
    return session;
  }

  // On a server whose LOAD DATA may commit, it finds out by the run's checkpoint tables.
  void TryLoadData(const ImportRun& run) {
    if (!link_.traits().unreliable_load_data || !LoadDataRollsBack(link_.control(), run)) return;
    may_load_data_ = true;
    CloseAll();
  }

 private:
  Attempt& attempt_;
  ServerLink& link_;
  const Storage& storage_;
  const Manifest& manifest_;
  std::vector<std::unique_ptr<DumpLoader>> loaders_;
  bool may_load_data_ = !link_.traits().unreliable_load_data;
};

}  // namespace headroom
