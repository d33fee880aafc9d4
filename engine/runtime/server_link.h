#pragma once

#include <atomic>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>

#include "engine/governor/admission.h"
#include "engine/governor/retained_memory.h"
#include "engine/runtime/attempt.h"
#include "engine/runtime/planner.h"
#include "engine/runtime/pool_governor.h"
#include "engine/runtime/watch/heartbeat.h"
#include "engine/sql/server.h"

namespace headroom {

// Reading the catalog of thousands of tables takes more than moving rows does.
inline constexpr Bytes kLeastControlQuota = 64 * kMiB;

// Returns the largest row that a session accepts. The client library's buffer grows to the largest
// row and never shrinks. A row that fits the plan's buffer may carry its small columns besides.
inline Bytes SessionPacket(Bytes buffer_bytes) { return 2 * buffer_bytes + 256 * kKiB; }

void NoteIfExposed(const Attempt& attempt, const Connection& connection);

// This is one server's side of an attempt: its connections, the plan that suits it, and the
// admission that enforces the plan. Only the job's own thread may change the plan or call Run(),
// and not while a pool runs; the rest is thread-safe.
class ServerLink {
 public:
  // Connects and sizes a first plan. Throws kMemoryLimitTooSmall at once if none fits.
  explicit ServerLink(Attempt& attempt);

  const Server& server() const { return server_; }
  const Dialect& dialect() const { return server_.dialect(); }
  const Traits& traits() const { return dialect().traits(); }
  Bytes max_allowed_packet() const { return max_allowed_packet_; }
  // Returns how many values an INSERT should have at most, for speed.
  int64_t insert_values() const {
    return traits().inserts_locally ? FastestInsertValues(control_->round_trip())
                                    : std::numeric_limits<int64_t>::max();
  }
  // Returns the widest row that a worker reads in one piece, where wider ones come in such slices.
  Bytes WholeRowBytes(Bytes slice_bytes) const {
    return slice_bytes < plan().buffer_bytes ? slice_bytes
                                             : std::max(slice_bytes, whole_row_bytes_);
  }
  // Returns the largest packet that a worker's connection takes.
  Bytes WorkerPacket() const { return SessionPacket(WholeRowBytes(plan().buffer_bytes)); }
  ServerMemory& server_memory() { return memory_; }
  Planner& planner() { return planner_; }
  const Planner& planner() const { return planner_; }
  const Plan& plan() const { return planner_.plan(); }
  Admission& admission() { return admission_; }
  RetainedMemory& retained_memory() { return retained_memory_; }

  // Returns the connection for catalogs, locks and watching the server.
  Connection& control() { return *control_; }
  // Returns a connection on which to read the catalog, and which then goes to ConnectWorker(). What
  // the server allocates for a table stays with the thread that opened it, and is no use to
  // another. It is null on a server where that is not so.
  std::unique_ptr<Connection> ConnectFirst();
  // Returns a connection for rows, which is `first` unless that is null.
  std::unique_ptr<Connection> ConnectWorker(std::unique_ptr<Connection> first);
  // Returns control(), whose settings are put back afterwards.
  std::shared_ptr<Connection> BorrowControl();
  // Returns another connection that moves no rows, with the same quota as control(). If the server
  // has none to spare, it borrows control().
  std::shared_ptr<Connection> ConnectAside(const std::stop_token& stop);

  // Returns whether GET_LOCK works, which some clusters forbid.
  bool HasNamedLocks();

  // Publishes the plan, applies its settings, and opens the attempt's budget. Workers need this.
  void AdoptPlan();
  // These do what the planner's do, and publish the change if the plan has been adopted.
  bool NarrowFor(std::span<const TableShape> shapes);
  bool NarrowFor(const TableLoad& load);
  void UseFewerThreads(int threads, LimitedBy limited_by, std::string_view why);
  // Charges every table for what `opened` of them have taken beyond their `modelled` cost, since
  // the server's memory was `before`.
  void NarrowForOpened(const MemoryUse& before, int64_t opened, Bytes modelled);
  // Calls `survey`, which reads the catalog and sizes the plan for it. A server with a shared cache
  // opens the tables for that, so it is the only time to measure them.
  void MeasureSurvey(const std::function<void()>& survey);

  // Returns Planner::WideCost(), judged by what the server holds now.
  Cost WideCost(WidePath path, Bytes row_bytes, std::string_view row, Bytes parsing = 0) const;

  // Runs the pool, as wide as the server's memory allows. This thread follows that memory, and
  // calls `watch` after each look at it.
  void Run(
      WorkerPool& pool, Work work = Work::kOther, const std::function<void()>& watch = [] {});
  // Returns how many sessions the last look allowed to work.
  int width() const { return width_; }
  // Returns whether the last look found the server close to its limit.
  bool server_in_danger() const { return server_in_danger_; }

 private:
  Limits ReadLimits();
  std::optional<Bytes> ServerLimit() const;
  void ShareRoom();
  void PublishPlan();
  Bytes ControlQuota() const;
  // Returns the quota that the server reported, before a low one of the user's was raised.
  std::optional<Bytes> SetControlQuota(Connection& connection) const;
  void ReportQuota();

  Attempt& attempt_;
  Server server_;
  Heartbeat heartbeat_;
  std::unique_ptr<Connection> control_;
  ServerMemory memory_;
  Bytes max_allowed_packet_;
  Planner planner_;
  Admission admission_;
  RetainedMemory retained_memory_;
  std::optional<Bytes> users_quota_;  // ConnectFirst() raises it, and ConnectWorker() puts it back.
  std::atomic<int> connections_aside_ = 0;
  std::atomic<int> width_ = 1;
  std::once_flag named_locks_probed_;
  bool has_named_locks_ = false;
  bool adopted_ = false;
  Bytes whole_row_bytes_ = 0;
  bool server_in_danger_ = false;
};

}  // namespace headroom
