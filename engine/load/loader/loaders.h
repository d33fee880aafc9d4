#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/base/locate.h"
#include "engine/load/loader/loader.h"

namespace headroom {

// Holds a loader for each thread of the adopted plan, and makes each when it is first needed.
class Loaders {
 public:
  using Maker = std::function<std::unique_ptr<Loader>()>;

  Loaders(Attempt& attempt, ServerLink& link, Maker make)
      : attempt_(attempt), link_(link), make_(std::move(make)), loaders_(link.plan().threads) {}

  Loader& At(int index) {
    auto& loader = loaders_[index];
    if (!loader) loader = make_();
    return *loader;
  }

  // `step` runs as Loader::Retrying() says. `table` names it in errors.
  void Run(int index, const TableRecord& table, const std::function<void()>& step) {
    const std::string name = table.destination.Display();
    try {
      Locating({name}, [&] { At(index).Retrying(name, step); });
    } catch (const LeftToFinish&) {
      attempt_.tracker().Note(link_.planner().LeftToFinishNote(table.destination.name));
    }
  }

  // Does the same on a worker of the pool. `table` must outlive the unit.
  void Submit(WorkerPool& pool, const TableRecord& table, std::function<void(int index)> step) {
    pool.Submit([this, &table,
                 step = std::move(step)](int index) { Run(index, table, [&] { step(index); }); },
                table.Weight());
  }

  // Closes the sessions and frees the memory of the loaders from that one on. None of them may be
  // at work during this or the call below.
  void CloseFrom(size_t first) {
    for (; first < loaders_.size(); ++first) loaders_[first].reset();
  }
  void CloseAll() { CloseFrom(0); }

  // Does the same, but returns the first loader's session, whose tables the server has open.
  std::unique_ptr<Session> CloseAllButOneSession() {
    std::unique_ptr<Session> session = loaders_.front() ? loaders_.front()->TakeSession() : nullptr;
    CloseAll();
    return session;
  }

 protected:
  Attempt& attempt_;
  ServerLink& link_;

 private:
  Maker make_;
  std::vector<std::unique_ptr<Loader>> loaders_;
};

}  // namespace headroom
