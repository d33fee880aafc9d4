#include "engine/sizing/plan.h"

#include <algorithm>
#include <vector>

#include "engine/base/error.h"
#include "engine/sizing/costs.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

constexpr int kDefaultThreads = 8;
constexpr int kCautiousThreads = 4;
constexpr int kThreadsPerCore = 4;  // Workers mostly wait for the server.
constexpr Bytes kCautiousRoom = 256 * kMiB;
constexpr Bytes kLeastBaseline = 100 * kMiB;
constexpr Bytes kSmallestServer = 64 * kMiB;
constexpr Bytes kMaxSessionQuota = 1 * kGiB;
constexpr int kConnectionsAside = 3;  // A pod's connections besides its workers'.
constexpr const char* kAfterKill = "a larger plan ended in an OOM kill";
constexpr const char* kStartedFrom = "the plan that the job started from allows no more";

struct Cap {
  int most;
  LimitedBy limited_by;
  std::string why;
};

// Returns the most threads worth having, memory aside. Of equal caps, the first listed explains the
// plan.
Cap CapThreads(const Limits& limits, const std::optional<Plan>& ceiling, int pods) {
  std::vector<Cap> caps;
  if (limits.max_threads) {
    caps.push_back({*limits.max_threads, LimitedBy::kThreads, "that is the ceiling asked for"});
  } else {
    caps.push_back(
        {kDefaultThreads, LimitedBy::kDefault, "that is the default; set threads to allow more"});
  }
  if (!limits.server_memory) {
    caps.push_back({kCautiousThreads / pods, LimitedBy::kServerMemoryUnknown,
                    "the server's memory limit is unknown, so wide rows also go one at a time"});
  }
  if (limits.job_millicores) {
    const int64_t millicores = std::min<int64_t>(*limits.job_millicores, kMaxThreads * 1000L);
    caps.push_back({std::max(2, static_cast<int>(millicores * kThreadsPerCore / 1000)),
                    LimitedBy::kJobCpu,
                    fmt::format("the job's {:g} CPU cannot keep more busy",
                                static_cast<double>(millicores) / 1000)});
  }
  if (limits.free_connections) {
    caps.push_back({std::max(1, *limits.free_connections / pods - kConnectionsAside),
                    LimitedBy::kServerConnections, "the server takes no more connections"});
  }
  if (ceiling) {
    const bool after_kill = ceiling->limited_by == LimitedBy::kEarlierAttempt;
    caps.push_back({std::min(ceiling->threads, ceiling->Sessions() / pods), ceiling->limited_by,
                    after_kill ? kAfterKill : ""});
  }
  return *std::ranges::min_element(caps, {}, &Cap::most);
}

Bytes IdleUse(const Limits& limits) {
  return std::max(limits.server_baseline.value_or(kLeastBaseline), limits.server_use.value_or(0));
}

TableLoad TablesOf(const Limits& limits) {
  return limits.table_load.value_or(TableLoad{limits.server_costs.OpenTables(limits.tables)});
}

Bytes ServerFixedUse(const Limits& limits) { return IdleUse(limits) + TablesOf(limits).once; }

// Returns the sessions that open tables besides the workers: one holds them, and one looks for DDL
// that waits.
int SessionsAside(const Limits& limits) { return limits.holds_tables ? 2 : 0; }

// Returns into how many shares the server's room is divided. The job has one.
int RoomShares(JobKind kind, const Limits& limits) {
  return kind != JobKind::kDump && limits.server_costs.analyzes_by_itself ? 2 : 1;
}

Bytes WorkerUse(JobKind kind, const Limits& limits, Bytes buffer) {
  return WorkerCost(kind, buffer) + limits.per_worker + (limits.on_s3 ? S3WorkerCost(kind) : 0);
}

// Tests a candidate plan against the job's budget and the server's.
class Budgets {
 public:
  Budgets(JobKind kind, const Limits& limits, const std::optional<Plan>& ceiling)
      : kind_(kind),
        limits_(limits),
        job_memory_(limits.job_memory.value_or(kDefaultJobMemory)),
        job_fixed_(JobFixedUse(limits)),
        server_fixed_(ServerFixedUse(limits)),
        per_session_(TablesOf(limits).per_session),
        room_(limits.server_memory
                  ? ServerRoom(*limits.server_memory, server_fixed_) / RoomShares(kind, limits)
                  : kCautiousRoom) {
    RequireSmallestPlan();

    // An address spreads sessions unevenly, so each further instance counts by half.
    instance_room_ = room_;
    has_room_ = room_ >= SessionCost(kMinBuffer);
    room_ += room_ / 2 * (instances() - 1);
    if (ceiling) room_ = std::min(room_, ceiling->WholeRoom());
  }

  // From here on the room is one pod's. All its statements may meet on one instance.
  void ShareAmong(int pods) {
    room_ = std::max(std::min(room_ / pods, instance_room_) / kMiB * kMiB, SessionCost(kMinBuffer));
  }

  Bytes room() const { return room_; }
  int instances() const {
    return limits_.server_memory ? std::min(limits_.server_instances, limits_.max_pods) : 1;
  }
  Bytes SessionCost(Bytes buffer) const { return limits_.server_costs.Session(kind_, buffer); }
  Bytes Worker(Bytes buffer) const { return WorkerUse(kind_, limits_, buffer); }
  int64_t JobThreads(Bytes buffer) const {
    const int64_t workers = (job_memory_ - job_fixed_) / Worker(buffer);
    return limits_.holds_tables && workers > 1 ? workers - 1 : workers;
  }
  int64_t ServerThreads(Bytes buffer) const {
    const int64_t several = (room_ - (SessionsAside(limits_) - 1) * per_session_) /
                            (SessionCost(buffer) + per_session_);
    return std::max<int64_t>(several, room_ >= SessionCost(buffer) ? 1 : 0);
  }

  std::string WhyJob() const {
    return fmt::format("the job's {} holds the program ({}) and no more workers of {}",
                       FormatSize(job_memory_), FormatSize(job_fixed_),
                       FormatSize(Worker(kMinBuffer)));
  }
  std::string WhyServer() const {
    if (!has_room_) {
      const Bytes pool = limits_.server_costs.buffer_pool;
      return fmt::format(
          "the server may have no memory to spare{}, so it gets one small statement at a time; a "
          "limit of {} would make the job faster",
          pool == 0 ? "" : fmt::format(" beside its buffer pool of {}", FormatSize(pool)),
          FormatQuantity(ServerLimitForRoom(
              kind_, limits_,
              kCautiousThreads * (SessionCost(kMinBuffer) + per_session_) + per_session_)));
    }
    return fmt::format(
        "the server's room holds no more sessions of {}{}", FormatSize(SessionCost(kMinBuffer)),
        per_session_ < kMiB
            ? ""
            : fmt::format(", with {} of open tables each", FormatSize(per_session_)));
  }
  std::string DescribeMeasuring() const {
    if (!limits_.server_measured) return "";
    return *limits_.server_measured
               ? " The server's memory is measured: each kind of work starts on one session, and "
                 "widens while there is room."
               : " The server's memory cannot be read, so the plan rests on a model that errs on "
                 "the safe side.";
  }
  std::string DescribeRoom() const {
    const bool shared = limits_.max_pods > 1;
    if (!limits_.server_memory) {
      return fmt::format("The server is assumed to have {} of room{}", FormatSize(room_),
                         shared ? " for each pod" : "");
    }
    const Bytes tables = TablesOf(limits_).once;
    return fmt::format(
        "{} may use {} on the server{}, whose limit is {} and whose {} {}{}{}",
        shared ? "Each pod" : "The job", FormatSize(room_),
        instances() > 1 ? fmt::format("'s {} instances", instances()) : "",
        FormatSize(*limits_.server_memory), DescribeIdleUse(), FormatSize(IdleUse(limits_)),
        tables < 16 * kMiB ? "" : fmt::format(", with {} more for the tables", FormatSize(tables)),
        RoomShares(kind_, limits_) > 1 ? ", and leaves as much for the server's own ANALYZE" : "");
  }

 private:
  const char* DescribeIdleUse() const {
    if (limits_.server_use == IdleUse(limits_)) return "container was measured at";
    return limits_.server_baseline ? "idle use is about" : "idle use is at least";
  }

  void RequireSmallestPlan() const {
    if (JobThreads(kMinBuffer) < 1) {
      throw Error(Reason::kMemoryLimitTooSmall,
                  "the job's memory limit of {} is too small for even one thread; raise it to at "
                  "least {}",
                  FormatSize(job_memory_),
                  FormatQuantity(RoundUpToMiB(job_fixed_ + Worker(kMinBuffer))));
    }
    const Bytes least = limits_.server_least.value_or(kSmallestServer);
    if (limits_.server_memory && *limits_.server_memory <= least) {
      throw Error(
          Reason::kMemoryLimitTooSmall,
          "the server's memory limit of {} leaves no room for even one session beside the "
          "{} or more that it already holds; raise it to at least {}, or shrink its buffers",
          FormatSize(*limits_.server_memory), FormatSize(least),
          FormatQuantity(ServerLimitForRoom(kind_, limits_, SessionCost(kMinBuffer))));
    }
  }

  JobKind kind_;
  Limits limits_;
  Bytes job_memory_;
  Bytes job_fixed_;
  Bytes server_fixed_;
  Bytes per_session_;
  Bytes room_;
  Bytes instance_room_ = 0;
  bool has_room_ = false;
};

// Returns what a catalog query costs the server. With 100,000 tables it equals the least quota that
// a session gets.
Bytes ListingCost(int64_t tables) { return tables * 64 * kMiB / 100'000; }

// Returns how many pods can each have one session. Among equal caps, the first listed explains the
// plan.
Cap CapPods(JobKind kind, const Limits& limits, const Budgets& whole,
            const std::optional<Plan>& ceiling) {
  std::vector<Cap> caps = {{limits.max_pods, LimitedBy::kParallelism, ""}};
  if (!limits.server_memory) {
    caps.push_back({kCautiousThreads, LimitedBy::kServerMemoryUnknown,
                    "the server's memory limit is unknown"});
  }
  const bool after_kill = ceiling && ceiling->limited_by == LimitedBy::kEarlierAttempt;
  if (after_kill) caps.push_back({ceiling->Sessions(), LimitedBy::kEarlierAttempt, kAfterKill});
  caps.push_back({static_cast<int>(std::min<int64_t>(whole.ServerThreads(kMinBuffer), kMaxPods)),
                  LimitedBy::kServerMemory, whole.WhyServer()});
  // A dump's shards are told what they need of the catalog. Any other reads it, as all start.
  if (kind != JobKind::kDump && limits.tables > 0) {
    caps.push_back(
        {static_cast<int>(std::min<int64_t>(whole.room() / ListingCost(limits.tables), kMaxPods)),
         LimitedBy::kServerMemory,
         fmt::format("each makes the server list {}", Count(limits.tables, "table"))});
  }
  if (limits.free_connections) {
    caps.push_back(
        {*limits.free_connections / (1 + kConnectionsAside), LimitedBy::kServerConnections,
         fmt::format("the server can spare {}, and a pod takes {}",
                     Count(*limits.free_connections, "connection"), 1 + kConnectionsAside)});
  }
  if (ceiling) {
    caps.push_back({ceiling->Sessions(), ceiling->pods_limited_by.value_or(ceiling->limited_by),
                    kStartedFrom});
  }
  Cap cap = *std::ranges::min_element(caps, {}, &Cap::most);
  cap.most = std::max(cap.most, 1);
  return cap;
}

// Returns what comes before the threads in the explanation.
std::string DescribePods(const Cap& pods, int asked) {
  if (asked == 1) return "";
  if (pods.most == asked) return fmt::format("{} pods, as asked. Each has ", asked);
  return fmt::format("{} of the {} asked for, because {}. Each has ", Count(pods.most, "pod"),
                     asked, pods.why);
}

}  // namespace

// Memory buys threads first, and larger buffers only once the cap is reached. The quota divides the
// room by the cap, not by the threads. Both keep every figure from falling as memory grows.
Plan Size(JobKind kind, const Limits& limits, const std::optional<Plan>& ceiling) {
  Budgets budgets(kind, limits, ceiling);
  const Cap pods = CapPods(kind, limits, budgets, ceiling);
  budgets.ShareAmong(pods.most);
  const Cap cap = CapThreads(limits, ceiling, pods.most);
  const auto fitting = [&](Bytes buffer) {
    return std::min(budgets.JobThreads(buffer), budgets.ServerThreads(buffer));
  };

  Plan plan{.threads = static_cast<int>(std::min<int64_t>(cap.most, fitting(kMinBuffer))),
            .buffer_bytes = kMinBuffer,
            .server_room = budgets.room(),
            .limited_by = cap.limited_by,
            .pods = pods.most,
            .server_instances = budgets.instances()};
  if (limits.max_pods > 1) plan.pods_limited_by = pods.limited_by;
  const Bytes largest_buffer = std::min(kMaxBuffer, ceiling ? ceiling->buffer_bytes : kMaxBuffer);
  while (plan.buffer_bytes * 2 <= largest_buffer && fitting(plan.buffer_bytes * 2) >= cap.most) {
    plan.buffer_bytes *= 2;
  }
  plan.batch_bytes = BatchBytes(kind, plan.buffer_bytes);

  Bytes share = std::min(plan.server_room / cap.most / kMiB * kMiB, kMaxSessionQuota);
  if (ceiling) share = std::min(share, ceiling->session_quota);
  plan.session_quota = std::max(share, budgets.SessionCost(plan.buffer_bytes));

  std::string why = cap.why;
  if (plan.threads < cap.most || why.empty()) {
    if (plan.threads == budgets.ServerThreads(kMinBuffer)) {
      plan.limited_by = LimitedBy::kServerMemory;
      why = budgets.WhyServer();
    } else if (plan.threads == budgets.JobThreads(kMinBuffer)) {
      plan.limited_by = LimitedBy::kJobMemory;
      why = budgets.WhyJob();
    } else {
      why = kStartedFrom;
    }
  }
  plan.explanation = fmt::format("{}{}, because {}. {}; each session gets a quota of {}.{}",
                                 DescribePods(pods, limits.max_pods), Count(plan.threads, "thread"),
                                 why, budgets.DescribeRoom(), FormatSize(plan.session_quota),
                                 budgets.DescribeMeasuring());
  return plan;
}

Plan Stretch(const Plan& plan, int pods) {
  Plan stretched = plan;
  stretched.pods = pods;
  stretched.threads = 1;
  stretched.server_room = std::max(plan.WholeRoom() / pods / kMiB, Bytes{1}) * kMiB;
  stretched.explanation =
      fmt::format("1 thread, because {} pods run already. Otherwise: {}", pods, plan.explanation);
  return stretched;
}

Bytes OpenTablesUse(const Limits& limits, const Plan& plan) {
  if (plan.threads == 1) return 0;
  return (plan.threads + SessionsAside(limits) - 1) * TablesOf(limits).per_session;
}

Bytes JobFixedUse(const Limits& limits) {
  return kJobBaseCost + CatalogCost(limits.tables, limits.columns) +
         (limits.on_s3 ? kS3BaseCost : 0);
}

Bytes ServerLimitForRoom(JobKind kind, const Limits& limits, Bytes room) {
  return ServerLimitFor(room * RoomShares(kind, limits), ServerFixedUse(limits));
}

Plan Shrink(const Plan& plan) {
  const Bytes buffer = std::max(kMinBuffer, plan.buffer_bytes / 2);
  const int pods = plan.threads > 1 ? plan.pods : std::max(1, plan.pods / 2);
  return {.threads = std::max(1, plan.threads / 2),
          .buffer_bytes = buffer,
          .batch_bytes = plan.batch_bytes / (buffer < plan.buffer_bytes ? 2 : 1),
          .session_quota = plan.session_quota / 2 / kMiB * kMiB,
          .server_room = plan.WholeRoom() / 2 / pods,
          .limited_by = LimitedBy::kEarlierAttempt,
          .pods = pods};
}

Plan ShrinkEachPod(const Plan& plan) {
  Plan smaller = Shrink(plan);
  if (plan.pods == 1) return smaller;
  smaller.pods = plan.pods;
  smaller.server_room = plan.server_room;
  return smaller;
}

// The client library needs twice a row's size.
Bytes WidestWholeRow(const Plan& plan, const Limits& limits) {
  constexpr Bytes kMost = 8 * kMiB;
  const Bytes unused = limits.job_memory.value_or(kDefaultJobMemory) - JobFixedUse(limits) -
                       (plan.threads + 1) * WorkerUse(JobKind::kDump, limits, plan.buffer_bytes);
  return std::min(plan.buffer_bytes + std::max<Bytes>(unused, 0) / plan.threads / 4, kMost);
}

bool IsSmallest(const Plan& plan) { return plan.threads == 1 && plan.buffer_bytes <= kMinBuffer; }

}  // namespace headroom
