#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/governor/admission.h"
#include "engine/runtime/request.h"
#include "engine/sizing/costs.h"
#include "engine/sizing/plan.h"

namespace headroom {

// Keeps an attempt's plan for one server as more becomes known, and prices statements under that
// plan. It does no I/O. The const members are thread-safe while no other is being called.
class Planner {
 public:
  // `limits` are the request's, with what the server has told. Both references must outlive it.
  // This and every member that sizes the plan throw kMemoryLimitTooSmall if none fits.
  Planner(const JobRequest& request, const Limits& limits, const Traits& traits,
          Bytes max_allowed_packet);

  // Returns this process's own plan. That of a prepare or finish step has the whole room.
  const Plan& plan() const { return plan_; }
  // Returns the plan that users see: in a prepare step the shards', and otherwise plan().
  const Plan& shard_plan() const { return shard_plan_ ? *shard_plan_ : plan_; }
  const Limits& limits() const { return limits_; }
  const ServerCosts& costs() const { return limits_.server_costs; }
  bool knows_server_limit() const { return limits_.server_memory.has_value(); }
  // Returns whether the job is one session on a server of known limit.
  bool IsTight() const { return plan().Sessions() == 1 && knows_server_limit(); }
  TableLoad table_load() const { return limits_.table_load.value_or(TableLoad()); }
  // Returns the part of the plan's room that is for statements, and not for open tables.
  Bytes room() const;

  // Returns whether the server has room for no more than one gentle session.
  bool IsAtFloor() const { return plan_.server_room < 2 * NarrowCost().bytes; }

  // Adds to what each worker costs the job, from the next SizeFor() on.
  void ChargeWorkers(Bytes each) { limits_.per_worker += each; }
  // Gives the plan a worker that holds the tables' locks, from the next SizeFor() on.
  void HoldTables() { limits_.holds_tables = true; }
  // Sizes the plan again for a catalog of this size, and for the tables' `shapes` if they are
  // known.
  void SizeFor(int64_t tables, int64_t columns, std::span<const TableShape> shapes = {});
  // Gives a dump's shards batches of at least this size. A dump's memory does not depend on it.
  void RaiseBatch(Bytes batch_bytes);
  // Lowers the plan to what tables of this load leave room for. Returns true if workers that were
  // made for the old plan no longer suit it.
  bool NarrowFor(const TableLoad& load);
  // Returns false if the plan has no more threads than that already.
  bool UseFewerThreads(int threads, LimitedBy limited_by, std::string_view why);
  // Lowers an import's batch to suit its throttle, and a server that has little room.
  void FitImportBatch();
  SessionVariables& session_settings() { return plan_.session_settings; }

  // Returns what the server keeps for tables of these shapes. It needs costs().table_caches.
  TableLoad LoadFor(std::span<const TableShape> shapes) const;

  // Returns the cost of a statement whose rows all fit the plan's buffer.
  Cost NarrowCost() const;
  // Returns the cost of loading `bytes` of narrow rows, whose values take `parsing` besides.
  Cost BatchCost(const TableShape& table, Bytes bytes, Bytes parsing) const;
  // Returns the cost of a statement that may meet a row of up to `max_row_bytes`.
  Cost UnknownCost(Bytes max_row_bytes) const;
  // Returns the cost of one row whose values take `parsing` besides their bytes. It calls
  // `settled_memory` only if the row does not fit beside `baseline`, and throws kRowTooLarge,
  // naming `row` and the limit that would do, if it does not.
  Cost WideCost(WidePath path, Bytes row_bytes, std::string_view row, Bytes parsing, Bytes baseline,
                const std::function<Bytes()>& settled_memory) const;

  // Returns whether this process may run such a statement. A shard leaves one that needs more than
  // its share of the room to the finish step, since it cannot make the other shards wait.
  bool FitsShare(const Cost& cost) const;
  // Returns the note that tells the user so.
  std::string LeftToFinishNote(const TableName& table) const;
  // Returns what would give the plan `room` on the server, as the end of a message.
  std::string FixForRoom(Bytes room) const;

 private:
  bool IsShard() const { return request_.step == SpreadStep::kShard; }
  void SizePlans();

  const JobRequest& request_;
  const Traits& traits_;
  Limits limits_;
  Bytes max_allowed_packet_;
  Bytes least_batch_ = 0;
  Plan plan_;
  std::optional<Plan> shard_plan_;
};

}  // namespace headroom
