#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "engine/base/locate.h"
#include "engine/import/import_worker.h"

namespace headroom {

// A worker for each thread of the adopted plan, made when it is first needed.
class ImportCrew {
 public:
  ImportCrew(JobContext& context, const Storage& storage, const Manifest& manifest)
      : context_(context),
        storage_(storage),
        manifest_(manifest),
        workers_(context.plan().threads) {}

  ImportWorker& Worker(int index) {
    auto& worker = workers_[index];
    if (!worker)
      worker = std::make_unique<ImportWorker>(context_, storage_, manifest_, may_load_data_);
    return *worker;
  }

  // `step` runs as ImportWorker::Retrying() says. `table` names it in errors, and must outlive it.
  void Run(int index, const TableImport& table, const std::function<void(ImportWorker&)>& step) {
    ImportWorker& worker = Worker(index);
    const std::string name = table.checkpoint.destination().Display();
    try {
      Locating({name}, [&] { worker.Retrying(name, [&] { step(worker); }); });
    } catch (const LeftToFinish&) {
      context_.NoteLeftToFinish(table.checkpoint.destination());
    }
  }

  void Submit(WorkerPool& pool, const TableImport& table, std::function<void(ImportWorker&)> step) {
    pool.Submit([this, &table, step = std::move(step)](int index) { Run(index, table, step); },
                table.Weight());
  }

  using Wanted = std::function<bool(const TableImport&)>;
  using Step = std::function<void(ImportWorker&, TableImport&)>;

  // Returns once every wanted table has had its step.
  void ForEach(std::deque<TableImport>& tables, const Wanted& wanted, const Step& step,
               Work work = Work::kOther) {
    WorkerPool pool = context_.NewPool();
    for (TableImport& table : tables) {
      if (wanted(table)) Submit(pool, table, [&](ImportWorker& worker) { step(worker, table); });
    }
    context_.Run(pool, work);
  }

  // Closes their sessions and frees their memory. No pool may be running, here or below.
  void Dismiss() {
    for (auto& worker : workers_) worker.reset();
  }

  // The same, but the first worker's session lives on. The server has that one's tables open.
  std::unique_ptr<Session> DismissAllButOneSession() {
    std::unique_ptr<Session> session = workers_.front() ? workers_.front()->TakeSession() : nullptr;
    Dismiss();
    return session;
  }

  bool may_load_data() const { return may_load_data_; }
  void AllowLoadData() {
    may_load_data_ = true;
    Dismiss();
  }

 private:
  JobContext& context_;
  const Storage& storage_;
  const Manifest& manifest_;
  std::vector<std::unique_ptr<ImportWorker>> workers_;
  bool may_load_data_ = !context_.traits().odd_load_data;
};

}  // namespace headroom
