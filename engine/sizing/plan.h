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

// What is known before a job starts. Sizing makes a stated assumption for each gap.
struct Limits {
  std::optional<Bytes> job_memory;
  std::optional<int64_t> job_millicores;
  std::optional<Bytes> server_memory;
  std::optional<int> max_threads;  // The user's ceiling.
  bool on_s3 = false;

  // Only the engine knows these. Without them the plan is the largest that any server could bear,
  // and the engine lowers it.
  std::optional<Bytes> server_baseline;  // What the server holds when idle.
  ServerCosts server_costs;
  int64_t tables = 0;
  int64_t columns = 0;
  Bytes per_worker = 0;  // What the files' compression adds to a worker's cost.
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
};
constexpr auto EnumNames(LimitedBy /*tag*/) {
  return Spellings("Default", "Threads", "JobCPU", "JobMemory", "ServerMemory",
                   "ServerMemoryUnknown", "EarlierAttempt", "Consistency");
}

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

  bool operator==(const Plan&) const = default;
};

// The largest plan that fits both budgets and stays within `ceiling`, which is a plan from the
// operator, from Shrink(), or one that survived on this server (for any kind of job). More memory
// never lowers any figure. Throws kMemoryLimitTooSmall, naming the limit that would do.
Plan Size(JobKind kind, const Limits& limits, const std::optional<Plan>& ceiling = std::nullopt);

// What the job holds whatever its threads.
Bytes JobFixedUse(const Limits& limits);

// The server's limit under which a plan for `limits` would get `room`.
Bytes ServerLimitForRoom(JobKind kind, const Limits& limits, Bytes room);

// The ceiling that follows an OOM kill under `plan`: half of everything.
Plan Shrink(const Plan& plan);

bool IsSmallest(const Plan& plan);

}  // namespace headroom
