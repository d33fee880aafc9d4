#include "engine/job/context.h"

#include <algorithm>

#include "engine/base/clock.h"
#include "engine/base/pulse.h"
#include "engine/job/server_capacity.h"
#include "engine/job/standstill.h"
#include "engine/memory/cgroup.h"
#include "engine/sizing/quantity.h"

namespace headroom {
namespace {

constexpr std::chrono::milliseconds kWatchPeriod(250);
constexpr Bytes kControlPacket = 1 * kMiB;
// Reading the catalog of thousands of tables takes more than moving rows does.
constexpr Bytes kLeastControlQuota = 64 * kMiB;

}  // namespace

JobContext::JobContext(JobRequest& request, Tracker& tracker, const std::stop_token& stop)
    : request_(request),
      tracker_(tracker),
      forward_stop_(stop, [this] { stop_.request_stop(); }),
      server_(request.endpoint, request.session_variables, stop_.get_token()),
      heartbeat_(server_, std::bind_front(&JobContext::Abort, this)),
      control_(server_.Connect(kControlPacket, stop_.get_token())),
      limits_(request.limits),
      max_allowed_packet_(control_->Integer("SELECT @@max_allowed_packet")) {
  control_->CountAsWork(true);
  tracker_.SetServerStart(ReadStartTime(*control_));
  limits_.server_baseline = dialect().BaselineMemory(*control_);
  limits_.server_costs = traits().costs;
  // Outside a container the server sees the whole machine, so its figure can only lower ours.
  if (limits_.server_memory) Tighten(limits_.server_memory, traits().own_limit);
  if (IsShard() && request.ceiling) {
    // The prepare step has measured the server, which by now carries the other shards.
    limits_.server_instances = request.ceiling->server_instances;
    if (traits().least_baseline) limits_.server_baseline = traits().least_baseline;
  } else if (limits_.max_pods > 1) {
    limits_.server_instances = CountInstances(server_, limits_.max_pods, this->stop());
    // Those that are in use when a shard starts may be the other shards'.
    limits_.free_connections = CountFreeConnections(*control_, /*less_used=*/IsPrepare());
  }
  SizeFor(0, 0);
  ReportQuota();
  tracker_.SetStage("Preparing");
}

std::unique_ptr<Connection> JobContext::ConnectAside(const std::stop_token& stop) const {
  auto connection = server_.Connect(kControlPacket, stop);
  SetControlQuota(*connection);
  return connection;
}

void JobContext::SizeFor(int64_t tables, int64_t columns) {
  limits_.tables = tables;
  limits_.columns = columns;
  if (IsPrepare()) {
    Limits each = limits_;
    if (request_.kind == JobKind::kDump) {
      // A shard holds only its part of the catalog, while the server opens all the tables.
      each.tables = std::max(tables / each.max_pods, std::min(tables, kTableCacheEntries));
      each.columns = columns / each.max_pods;
    }
    shard_plan_ = SizeOrThrow(each);
    Limits alone = limits_;
    alone.max_pods = 1;
    plan_ = SizeOrThrow(alone);
    return;
  }
  plan_ = SizeOrThrow(limits_);
  if (!IsShard() || plan_.pods == request_.shard.count) return;
  if (!request_.ceiling) {
    throw Error(traits().least_baseline && limits_.server_memory ? Reason::kTransientError
                                                                 : Reason::kInvalidSpec,
                "the server has no room for {} shards; run as many as the prepare step names. {}",
                request_.shard.count, plan_.explanation);
  }
  plan_ = Stretch(plan_, request_.shard.count);
}

Plan JobContext::SizeOrThrow(const Limits& limits) const {
  try {
    return Size(request_.kind, limits, request_.ceiling);
  } catch (const Error& error) {
    if (!traits().least_baseline) throw;
    Limits quiet = limits;
    quiet.server_baseline = traits().least_baseline;
    Size(request_.kind, quiet, request_.ceiling);  // Throws if waiting cannot help.
    throw Error(Reason::kTransientError, "unless its load passes, {}", error.what());
  }
}

void JobContext::RaiseBatch(Bytes batch_bytes) {
  Plan& plan = shard_plan_ ? *shard_plan_ : plan_;
  plan.batch_bytes = std::max(plan.batch_bytes, batch_bytes);
}

void JobContext::UseOneThread(LimitedBy limited_by, std::string_view why) {
  if (plan_.threads == 1) return;
  plan_.threads = 1;
  plan_.limited_by = limited_by;
  plan_.explanation = fmt::format("1 thread, because {}. Otherwise: {}", why, plan_.explanation);
  if (budget_) tracker_.SetPlan(shard_plan());
}

void JobContext::AdoptPlan() {
  throttle_.emplace(request_, tracker_, stop());
  // An import pays after each batch, so a round of them should take about a second.
  if (const auto rate = request_.pace.throttle.bytes_per_second;
      rate && request_.kind == JobKind::kImport) {
    plan_.batch_bytes =
        std::min(plan_.batch_bytes, std::max(*rate / plan_.threads / kKiB * kKiB, kMinBuffer));
  }
  budget_.emplace(job_memory() - JobFixedUse(limits_));
  admission_.emplace(
      Admission::Options{.room = plan_.server_room, .one_wide_at_a_time = !limits_.server_memory});
  retention_.emplace(plan_.server_room / 2);
  plan_.session_settings = server_.Adopt(*control_, plan_);
  if (const auto quota = server_.SetQuota(*control_, plan_.session_quota)) {
    plan_.session_settings[traits().quota_variable] = std::to_string(*quota);
  }
  SetControlQuota(*control_);
  tracker_.SetPlan(shard_plan());
}

void JobContext::Advance(const Tracker::Advance& advance) {
  tracker_.Add(advance);
  throttle_->PayFor(advance.bytes);
}

Cost JobContext::NarrowCost() const {
  return {traits().costs.Session(request_.kind, plan_.buffer_bytes)};
}

// Few values are larger than the largest statement that could have written them.
Cost JobContext::UnknownCost(Bytes max_row_bytes) const {
  // For a shard, a guess that is too high leaves the whole table to one pod.
  if (IsShard())
    max_row_bytes = std::min(max_row_bytes, traits().largest_row.value_or(max_row_bytes));
  const Bytes guess =
      traits().costs.WideRow(WidePath::kMeasure, std::min(max_row_bytes, max_allowed_packet_));
  return {NarrowCost().bytes + guess, Cost::Kind::kUnknown,
          traits().costs.Retained(WidePath::kMeasure, max_row_bytes)};
}

Cost JobContext::WideCost(WidePath path, Bytes row_bytes, std::string_view row) const {
  const Bytes cost = NarrowCost().bytes + traits().costs.WideRow(path, row_bytes);
  const Bytes baseline = limits_.server_baseline.value_or(0);
  if (limits_.server_memory && cost > ServerRoom(*limits_.server_memory, baseline)) {
    // With the largest buffer, since a higher limit may bring that.
    const Bytes most =
        traits().costs.Session(request_.kind, kMaxBuffer) + traits().costs.WideRow(path, row_bytes);
    throw Error(Reason::kRowTooLarge,
                "{} holds {} and would take {} on the server, whose memory limit of {} leaves room "
                "for {}; raise that limit to at least {}",
                row, FormatSize(row_bytes), FormatSize(cost), FormatSize(*limits_.server_memory),
                FormatSize(ServerRoom(*limits_.server_memory, baseline)),
                FormatQuantity(ServerLimitFor(most, baseline)));
  }
  return {cost, row_bytes < 2 * plan_.buffer_bytes ? Cost::Kind::kLong : Cost::Kind::kWide,
          traits().costs.Retained(path, row_bytes)};
}

bool JobContext::FitsShare(const Cost& cost) const {
  if (!IsShard() || plan_.pods == 1 || cost.kind == Cost::Kind::kNarrow) return true;
  // With no known limit, wide rows go one at a time.
  return cost.bytes <= plan_.server_room &&
         (limits_.server_memory || cost.kind == Cost::Kind::kLong);
}

void JobContext::NoteLeftToFinish(const TableName& table) const {
  tracker_.Note(fmt::format(
      "Rows of {} may be too wide for one pod's share of the server, and are left to the finish "
      "step. {} to spread them too.",
      table.Display(),
      limits_.server_memory ? "Use fewer pods, or raise the server's memory limit,"
                            : "State the server's memory limit"));
}

std::string JobContext::FixForRoom(Bytes room) const {
  return fmt::format("{}{} to at least {}", plan_.pods > 1 ? "use fewer pods, or " : "",
                     limits_.server_memory
                         ? "raise the server's memory limit"
                         : "state the server's memory limit, and if need be raise it",
                     FormatQuantity(ServerLimitForRoom(request_.kind, limits_, room * plan_.pods)));
}

// From 20 ms to 5 s, and about a minute in all.
bool JobContext::BackOff(int tries) const {
  constexpr int kMostTries = 20;
  if (tries >= kMostTries) return false;
  Sleep(std::chrono::milliseconds(20 << std::min(tries, 8)), stop());
  ThrowIfStopped(stop());
  return true;
}

void JobContext::Abort(const Error& cause) {
  {
    const std::scoped_lock lock(abort_mutex_);
    if (!stop_.stop_requested() && !abort_cause_) abort_cause_ = cause;
  }
  stop_.request_stop();
}

std::optional<Error> JobContext::abort_cause() const {
  const std::scoped_lock lock(abort_mutex_);
  return abort_cause_;
}

void JobContext::Run(WorkerPool& pool, const std::function<void()>& watch) {
  control_->CountAsWork(false);
  Standstill standstill(*control_, request_.endpoint.label);
  pool.Run(
      [&] {
        WatchServer();
        if (admission_->YieldsToOthers()) Pulse();
        const std::string_view cause = standstill.Cause();
        tracker_.SetWorkers(std::min(pool.workers(), admission_->Slots(NarrowCost().bytes)),
                            cause.empty() ? admission_->WaitingFor() : cause);
        watch();
      },
      kWatchPeriod);
  control_->CountAsWork(true);
  tracker_.SetWorkers(0, "");
}

Bytes JobContext::ControlQuota() const { return std::max(plan_.session_quota, kLeastControlQuota); }

// The user's quota is meant for rows; a smaller batch cannot help a catalog query that passes it.
std::optional<Bytes> JobContext::SetControlQuota(Connection& connection) const {
  const std::optional<Bytes> quota = server_.SetQuota(connection, ControlQuota());
  if (quota && *quota > 0 && *quota < kLeastControlQuota) {
    connection.Execute(
        fmt::format("SET SESSION {} = {}", traits().quota_variable, kLeastControlQuota));
  }
  return quota;
}

void JobContext::ReportQuota() {
  const Bytes wanted = ControlQuota();
  const std::optional<Bytes> quota = SetControlQuota(*control_);
  const std::string& variable = traits().quota_variable;
  if (!quota) {
    tracker_.Note(
        fmt::format("The account may not set {}, so sessions run without a quota; grant it "
                    "SESSION_VARIABLES_ADMIN. Statements are still admitted by their cost.",
                    variable));
  } else if (const std::string why = dialect().WhyQuotaIsVoid(*control_); !why.empty()) {
    tracker_.Note(why + " Statements are still admitted by their cost.");
  } else if (*quota != wanted) {
    tracker_.Note(fmt::format("{} reads back as {}, in place of the plan's quota.", variable,
                              FormatSize(*quota)));
  }
}

// Our own sessions count towards the use as well as in admission, which errs on the safe side.
void JobContext::WatchServer() {
  control_->Execute("DO 0");  // Its locks are the job's, so losing it must end the job.
  const std::optional<Bytes> limit =
      limits_.server_memory ? limits_.server_memory : traits().own_limit;
  if (!limit || !can_watch_) return;
  try {
    if (const auto use = dialect().MemoryInUse(*control_, limits_.server_baseline.value_or(0))) {
      // `use` is that of the fullest instance, and every shard sees the same.
      admission_->SetFreeMemory(
          std::min(*limit - *use, (*limit - *use) * plan_.server_instances / plan_.pods));
      server_in_danger_ = *limit - *use < std::min(traits().danger_zone, *limit / 8);
      return;
    }
  } catch (const SqlError& error) {
    if (error.ended_connection()) throw;
    if (error.reason() != Reason::kAccessDenied) return;  // One instance of several may be slow.
    can_watch_ = false;
  }
  tracker_.Note(
      fmt::format("The account may not read the server's memory use, so the job cannot yield to "
                  "other load; {}.",
                  traits().memory_fix));
}

}  // namespace headroom
