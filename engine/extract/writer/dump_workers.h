#pragma once

// Decides which worker runs which step of a dump. Readers take the steps in their tables' order.
// The holder takes those of a table that DDL waits for, and all of them if there is no reader.

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "engine/extract/snapshot/snapshot.h"
#include "engine/extract/writer/step_queue.h"
#include "engine/rows/row_writer.h"
#include "engine/storage/packed_file.h"

namespace headroom {

struct DumpWorker {
  DumpWorker(Attempt& attempt, Storage& storage, std::unique_ptr<Session> snapshot_session)
      : session(std::move(snapshot_session)),
        file(storage, attempt.request().dump.compression, attempt.budget(),
             attempt.request().Recipients()),
        rows(attempt.request().dump.format, file, attempt.budget()) {}

  std::unique_ptr<Session> session;
  PackedWriter file;
  RowWriter rows;
};

// This is thrown by a step that has waited in vain for its table's lock.
struct TableIsBusy {
  Error cause;
};

class DumpWorkers {
 public:
  // A step may throw WorkerLost or TableIsBusy, and is then run again by another worker.
  using Step = std::function<void(DumpWorker&)>;

  // Tables are known by their places in `tables`.
  DumpWorkers(Attempt& attempt, ServerLink& link, Storage& storage, Snapshot snapshot,
              const std::vector<Table>& tables);

  // Any thread may call the next three functions.
  void Submit(size_t table, Step step);
  // Marks the table as finished, so that its lock may be released.
  void Finish(size_t table);
  bool IsWanted(size_t table) const {
    return locks_ != nullptr && locks_->tables().IsWanted(table);
  }

  // Returns once every step has run, and the locks are released.
  void Run();

 private:
  using Entry = StepQueue<Step>::Entry;

  void Read(DumpWorker& reader);
  void RunHolder();
  std::optional<Entry> TakeForHolder();
  void ReportHistory();

  Attempt& attempt_;
  ServerLink& link_;
  TableLocks* locks_;
  std::shared_ptr<FrozenTables> frozen_;
  bool in_transactions_;
  std::atomic<size_t> readers_left_;
  std::vector<size_t> order_;  // The table of each rank.
  std::vector<size_t> ranks_;
  std::deque<DumpWorker> readers_;
  std::optional<DumpWorker> holder_;
  StepQueue<Step> steps_;
  WorkerPool pool_;
  std::optional<int64_t> first_history_length_;
  bool sees_history_;
};

}  // namespace headroom
