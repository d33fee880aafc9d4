#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "engine/governor/admission.h"
#include "engine/governor/retention.h"
#include "engine/governor/worker_pool.h"
#include "engine/job/heartbeat.h"
#include "engine/job/pool_governor.h"
#include "engine/job/request.h"
#include "engine/job/throttle.h"
#include "engine/job/tracker.h"
#include "engine/memory/budget.h"
#include "engine/sizing/costs.h"
#include "engine/sql/server.h"

namespace headroom {

// The client library's buffer grows to the largest row and never shrinks, so a session refuses
// larger ones. A row that fits the plan's buffer may carry its small columns besides.
inline Bytes SessionPacket(Bytes buffer_bytes) { return 2 * buffer_bytes + 256 * kKiB; }

// What the units of one attempt share: the server, the plan, and the budgets that enforce it.
// The job's own thread sets it up and calls Run(); the const members, budget(), admission(),
// retention(), throttle(), tracker(), Advance() and Abort() are for any thread.
class JobContext {
 public:
  // Connects. Throws kMemoryLimitTooSmall at once if no plan fits.
  JobContext(JobRequest& request, Tracker& tracker, const std::stop_token& stop);

  JobRequest& request() const { return request_; }
  Tracker& tracker() const { return tracker_; }
  const Server& server() const { return server_; }
  const Dialect& dialect() const { return server_.dialect(); }
  const Traits& traits() const { return dialect().traits(); }
  bool knows_server_limit() const { return limits_.server_memory.has_value(); }
  const ServerCosts& costs() const { return limits_.server_costs; }
  std::stop_token stop() const { return stop_.get_token(); }
  Bytes job_memory() const { return limits_.job_memory.value_or(kDefaultJobMemory); }
  Bytes max_allowed_packet() const { return max_allowed_packet_; }

  // For catalogs, locks and watching the server.
  Connection& control() { return *control_; }
  ServerMemory& server_memory() { return memory_; }

  // A connection on which to read the catalog, and which then becomes the first Session. What the
  // server allocates for a table stays with the thread that opened it, and is no use to another.
  // Null on a server where that is not so.
  std::unique_ptr<Connection> ConnectFirst();

  // Another connection that moves no rows, with the same quota as control(). If the server has
  // none to spare, it is control() itself, whose settings are put back afterwards.
  std::shared_ptr<Connection> ConnectAside(const std::stop_token& stop);

  // Adds to what each worker costs the job, from the next SizeFor() on.
  void ChargeWorkers(Bytes each) { limits_.per_worker += each; }
  // Gives the plan a worker that holds the tables' locks, from the next SizeFor() on.
  void HoldTables() { limits_.holds_tables = true; }
  // Sizes the plan again, for a catalog of this size, and if there are `shapes` for those.
  void SizeFor(int64_t tables, int64_t columns, std::span<const TableShape> shapes = {});
  // Of a dump's shards, until the next SizeFor(). Their memory does not depend on it.
  void RaiseBatch(Bytes batch_bytes);
  // Publishes the plan and sets up its budgets. The members below need this.
  void AdoptPlan();
  // Lowers the adopted plan to what tables of these shapes, or of this load, leave room for. True
  // if workers that were made for the old plan no longer suit it. No pool may be running.
  bool NarrowFor(std::span<const TableShape> shapes);
  bool NarrowFor(const TableLoad& load);
  TableLoad table_load() const { return limits_.table_load.value_or(TableLoad()); }
  // Before any pool runs.
  void UseFewerThreads(int threads, LimitedBy limited_by, std::string_view why);

  bool IsPrepare() const { return request_.step == SpreadStep::kPrepare; }
  bool IsShard() const { return request_.step == SpreadStep::kShard; }

  // This process's own. That of a prepare or finish step has the whole room.
  const Plan& plan() const { return plan_; }
  // The one that is published: in a prepare step the shards', and otherwise plan().
  const Plan& shard_plan() const { return shard_plan_ ? *shard_plan_ : plan_; }
  // The part of the plan's room that is for statements, and not for open tables.
  Bytes room() const;
  Budget& budget() { return *budget_; }
  Admission& admission() { return *admission_; }
  Retention& retention() { return *retention_; }
  Throttle& throttle() { return *throttle_; }

  // Counts work that moved data, and then waits for as long as the throttle's rate asks.
  void Advance(const Tracker::Advance& advance);

  Cost NarrowCost() const;
  // For a statement that may meet a row of up to `max_row_bytes`.
  Cost UnknownCost(Bytes max_row_bytes) const;
  // Throws kRowTooLarge, naming `row` and the limit that would do, if the server cannot hold it.
  // `parsing` is what the row's values take besides their bytes.
  Cost WideCost(WidePath path, Bytes row_bytes, std::string_view row, Bytes parsing = 0) const;

  // Whether this process may run such a statement. A shard leaves one that needs more than its
  // share of the room to the finish step, since it cannot make the others stand back.
  bool FitsShare(const Cost& cost) const;
  void NoteLeftToFinish(const TableName& table) const;

  // What would give the plan `room` on the server, as the end of a message.
  std::string FixForRoom(Bytes room) const;

  // Waits before the next of `tries` at work that met a transient error. False when it is time to
  // give up.
  bool BackOff(int tries) const;

  // Stops the job from a thread that only watches it. The job's own then meets kInterrupted.
  void Abort(const Error& cause);
  std::optional<Error> abort_cause() const;

  WorkerPool NewPool() const { return NewPool(plan_.threads); }
  WorkerPool NewPool(int threads) const { return {threads, stop_}; }

  // Runs the pool, as wide as the server's memory allows. This thread follows that, and calls
  // `watch` after each look.
  void Run(
      WorkerPool& pool, Work work = Work::kOther, const std::function<void()>& watch = [] {});

  // Whether the last look found the server close to its limit.
  bool server_in_danger() const { return server_in_danger_; }

 private:
  void SizePlans();
  void ShareRoom();
  void PublishPlan();
  TableLoad LoadFor(std::span<const TableShape> shapes) const;
  std::optional<Bytes> ServerLimit() const;
  Bytes ControlQuota() const;
  // Returns the quota that the server reported, before a low one of the user's was raised.
  std::optional<Bytes> SetControlQuota(Connection& connection) const;
  void ReportQuota();

  JobRequest& request_;
  Tracker& tracker_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_stop_;
  mutable std::mutex abort_mutex_;
  std::optional<Error> abort_cause_;
  Server server_;
  Heartbeat heartbeat_;
  std::unique_ptr<Connection> control_;
  ServerMemory memory_;
  Limits limits_;
  Bytes least_batch_ = 0;
  std::atomic<int> connections_aside_ = 0;
  Bytes max_allowed_packet_ = 0;
  Plan plan_;
  std::optional<Plan> shard_plan_;
  std::optional<Budget> budget_;
  std::optional<Admission> admission_;
  std::optional<Retention> retention_;
  std::optional<Throttle> throttle_;
  bool server_in_danger_ = false;
};

}  // namespace headroom
