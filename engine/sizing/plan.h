#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "engine/base/options.h"
#include "engine/base/units.h"
#include "engine/sizing/costs.h"

namespace headroom {

// The job's memory when nothing states it.
inline constexpr Bytes kDefaultJobMemory = 256 * kMiB;
inline constexpr int kMaxThreads = 256;
inline constexpr int kMaxPods = 256;

// The facts that are known before a job starts. Sizing makes a stated assumption for each one that
// is missing.
struct Limits {
  std::optional<Bytes> job_memory;
  std::optional<int64_t> job_millicores;
  std::optional<Bytes> server_memory;
  // What the server's container was last measured to use. That includes some page cache, so it may
  // narrow a plan and never refuses one.
  std::optional<Bytes> server_use;
  std::optional<int> max_threads;  // The user's ceiling.
  bool on_s3 = false;
  int max_pods = 1;
  // The number of servers, each with `server_memory`, over which the address spreads the pods'
  // sessions.
  int server_instances = 1;

  // Only the engine knows these. Without them the plan is the largest that any server could bear,
  // and the engine lowers it.
  std::optional<Bytes> server_baseline;  // What the server holds when idle, with full buffers.
  // What the server is certain to hold. Only this figure can refuse a job.
  std::optional<Bytes> server_least;
  std::optional<bool> server_measured;  // Whether the account can read the server's memory.
  ServerCosts server_costs;
  int64_t tables = 0;
  int64_t columns = 0;
  std::optional<TableLoad> table_load;  // Without it, every table costs the server the same.
  Bytes per_worker = 0;                 // What the files' compression adds to a worker's cost.
  bool holds_tables = false;  // If so, two or more threads need one more worker to hold the locks.
  std::optional<int> free_connections;  // The connections that are free for all pods together.
};

enum class LimitedBy {
  kDefault,
  kThreads,
  kJobCpu,
  kJobMemory,
  kServerMemory,
  kServerMemoryUnknown,
  kEarlierAttempt,
  kConsistency,
  kParallelism,
  kServerConnections,
};
constexpr auto EnumNames(LimitedBy /*tag*/) {
  return Spellings("Default", "Threads", "JobCPU", "JobMemory", "ServerMemory",
                   "ServerMemoryUnknown", "EarlierAttempt", "Consistency", "Parallelism",
                   "ServerConnections");
}

// Says how large a job runs. Its threads and sizes are those of each pod.
struct Plan {
  int threads = 1;
  Bytes buffer_bytes = 0;   // The longest statement, and the widest row that moves in one piece.
  Bytes batch_bytes = 0;    // The data of one dump chunk or one import transaction.
  Bytes session_quota = 0;  // What the server lets each session use.
  Bytes server_room = 0;    // What all running statements together may reserve on the server.
  LimitedBy limited_by = LimitedBy::kDefault;
  std::string explanation;
  // What the engine set on each session to suit the plan, as the server read it back.
  std::map<std::string, std::string> session_settings;
  int pods = 1;
  std::optional<LimitedBy> pods_limited_by;  // It is empty unless more than one pod was asked for.
  int server_instances = 1;

  int Sessions() const { return pods * threads; }
  Bytes WholeRoom() const { return pods * server_room; }

  bool operator==(const Plan&) const = default;
};

// Returns the largest plan that fits both budgets and stays within `ceiling`, which is a plan from
// the operator, from Shrink(), or one that survived on this server (for any kind of job). More
// memory never lowers the pods, nor at the same pods any other figure. A server with no room gets
// one session. Throws kMemoryLimitTooSmall, naming a limit that would do, if not even that can fit.
Plan Size(JobKind kind, const Limits& limits, const std::optional<Plan>& ceiling = std::nullopt);

// Returns the plan for each of `pods` pods that are running already, where `plan` is for fewer.
Plan Stretch(const Plan& plan, int pods);

// Returns what the server keeps of the job's tables for all sessions of `plan` but the first.
// Statements cannot use that much of the room.
Bytes OpenTablesUse(const Limits& limits, const Plan& plan);

// Returns the memory that the job holds however many threads it has.
Bytes JobFixedUse(const Limits& limits);

// Returns the widest row that each worker of a dump can take whole, with half of the job's memory
// that the plan leaves unused.
Bytes WidestWholeRow(const Plan& plan, const Limits& limits);

// Returns the server's limit under which a plan for `limits` would get `room`.
Bytes ServerLimitForRoom(JobKind kind, const Limits& limits, Bytes room);

// Returns the ceiling that follows an OOM kill of the server under `plan`: half of everything. The
// pods are reduced only once each is down to one thread.
Plan Shrink(const Plan& plan);
// Returns the ceiling that follows an OOM kill of one pod, which fewer pods would not prevent.
Plan ShrinkEachPod(const Plan& plan);

// Returns whether each pod is down to one thread and the smallest buffer.
bool IsSmallest(const Plan& plan);

}  // namespace headroom
