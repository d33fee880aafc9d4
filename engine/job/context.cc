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

constexpr std::chrono::milliseconds kTickPeriod(20);
// What a server holds is known to about this much, so no cheaper row can be known not to fit.
constexpr Bytes kEstimateError = 32 * kMiB;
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
      memory_(dialect(), *control_),
      limits_(request.limits),
      max_allowed_packet_(control_->Integer("SELECT @@max_allowed_packet")) {
  control_->CountAsWork(true);
  tracker_.SetServerStart(ReadStartTime(*control_));
  limits_.server_baseline = memory_.baseline();
  // A server can be tuned to far less than its usual fixed parts.
  limits_.server_least = memory_.Settled() / 3 * 2;
  limits_.server_measured = memory_.measured();
  limits_.server_costs = dialect().ReadCosts(*control_);
  // Outside a container the server sees the whole machine, so its figure can only lower ours.
  if (limits_.server_memory) Tighten(limits_.server_memory, traits().own_limit);
  if (IsShard() && request.ceiling) {
    // The prepare step has measured the server, which by now carries the other shards.
    limits_.server_instances = request.ceiling->server_instances;
    if (traits().least_baseline) limits_.server_baseline = traits().least_baseline;
    limits_.server_use.reset();
  } else {
    if (limits_.max_pods > 1)
      limits_.server_instances = CountInstances(server_, limits_.max_pods, this->stop());
    // Those that are in use when a shard starts may be the other shards'.
    limits_.free_connections = CountFreeConnections(*control_, /*less_used=*/!IsShard());
  }
  SizeFor(0, 0);
  ReportQuota();
  tracker_.SetStage("Preparing");
}

std::unique_ptr<Connection> JobContext::ConnectFirst() {
  if (!costs().table_caches) return nullptr;
  auto connection = server_.Connect(SessionPacket(kMaxBuffer), stop());
  connection->CountAsWork(true);
  // The catalog may need more than a quota of the user's, which the Session then puts back.
  if (server_.IsSetByUser(traits().quota_variable))
    connection->Execute(fmt::format("SET @headroom_quota = @@{}", traits().quota_variable));
  SetControlQuota(*connection);
  return connection;
}

// TiDB keeps a session's timestamp in ways that no setting puts back.
std::shared_ptr<Connection> JobContext::ConnectAside(const std::stop_token& stop) {
  const int workers = plan_.threads + (limits_.holds_tables && plan_.threads > 1 ? 1 : 0);
  if (limits_.free_connections && dialect().history() == nullptr &&
      1 + workers + connections_aside_ >= *limits_.free_connections / plan_.pods) {
    return {control_.get(), [this](Connection* control) {
              try {
                server_.Reset(*control);
                SetControlQuota(*control);
                if (limits_.holds_tables) server_.LimitSilence(*control, kLongestSilence);
              } catch (const Error& error) {
                Abort(error);
              }
            }};
  }
  std::shared_ptr<Connection> connection = server_.Connect(kControlPacket, stop);
  SetControlQuota(*connection);
  ++connections_aside_;
  return {connection.get(), [this, connection](Connection*) { --connections_aside_; }};
}

TableLoad JobContext::LoadFor(std::span<const TableShape> shapes) const {
  return LoadOf(shapes, costs().table_caches.value(), memory_.measured());
}

void JobContext::SizeFor(int64_t tables, int64_t columns, std::span<const TableShape> shapes) {
  limits_.tables = tables;
  limits_.columns = columns;
  if (!shapes.empty() && costs().table_caches) limits_.table_load = LoadFor(shapes);
  SizePlans();
}

void JobContext::SizePlans() {
  if (IsPrepare()) {
    Limits each = limits_;
    if (request_.kind == JobKind::kDump) {
      // A shard holds only its part of the catalog, while the server opens all the tables.
      each.tables =
          std::max(each.tables / each.max_pods, std::min(each.tables, kTableCacheEntries));
      each.columns /= each.max_pods;
    }
    shard_plan_ = Size(request_.kind, each, request_.ceiling);
    Limits alone = limits_;
    alone.max_pods = 1;
    plan_ = Size(request_.kind, alone, request_.ceiling);
  } else {
    plan_ = Size(request_.kind, limits_, request_.ceiling);
  }
  RaiseBatch(least_batch_);
  if (!IsShard() || plan_.pods == request_.shard.count) return;
  if (!request_.ceiling) {
    throw Error(traits().least_baseline && limits_.server_memory ? Reason::kTransientError
                                                                 : Reason::kInvalidSpec,
                "the server has no room for {} shards; run as many as the prepare step names. {}",
                request_.shard.count, plan_.explanation);
  }
  plan_ = Stretch(plan_, request_.shard.count);
}

void JobContext::RaiseBatch(Bytes batch_bytes) {
  least_batch_ = batch_bytes;
  Plan& plan = shard_plan_ ? *shard_plan_ : plan_;
  plan.batch_bytes = std::max(plan.batch_bytes, batch_bytes);
}

bool JobContext::NarrowFor(std::span<const TableShape> shapes) {
  return costs().table_caches && NarrowFor(LoadFor(shapes));
}

// The shards that run already were planned for these tables by the prepare step.
bool JobContext::NarrowFor(const TableLoad& load) {
  if (IsShard()) return false;
  const Plan before = plan_;
  limits_.table_load = load;
  SizePlans();
  const bool changed = plan_.threads < before.threads || (plan_.threads == before.threads &&
                                                          plan_.buffer_bytes < before.buffer_bytes);
  const Bytes room = std::min(plan_.server_room, before.server_room);
  if (!changed) plan_ = before;
  plan_.server_room = room;
  plan_.buffer_bytes = std::min(plan_.buffer_bytes, before.buffer_bytes);
  plan_.batch_bytes = std::min(plan_.batch_bytes, before.batch_bytes);
  plan_.session_settings = before.session_settings;
  changed || IsPrepare() ? PublishPlan() : ShareRoom();
  return changed;
}

void JobContext::UseFewerThreads(int threads, LimitedBy limited_by, std::string_view why) {
  if (plan_.threads <= threads) return;
  plan_.threads = threads;
  plan_.limited_by = limited_by;
  plan_.explanation = fmt::format("{}, because {}. Otherwise: {}", Count(threads, "thread"), why,
                                  plan_.explanation);
  if (budget_) PublishPlan();
}

void JobContext::AdoptPlan() {
  throttle_.emplace(request_, tracker_, stop());
  budget_.emplace(job_memory() - JobFixedUse(limits_));
  admission_.emplace(
      Admission::Options{.one_wide_at_a_time = !limits_.server_memory,
                         .idle_free = ServerLimit().value_or(0) - memory_.baseline()});
  retention_.emplace();
  plan_.session_settings = server_.Adopt(*control_, plan_);
  PublishPlan();
  if (ServerLimit() && !memory_.measured()) {
    tracker_.Note(
        fmt::format("The account may not read the server's memory use, so the job cannot yield to "
                    "other load; {}.",
                    traits().memory_fix));
  }
}

Bytes JobContext::room() const {
  const Bytes sessions = std::min(plan_.threads * NarrowCost().bytes, plan_.server_room);
  return std::max(plan_.server_room - OpenTablesUse(limits_, plan_), sessions);
}

void JobContext::ShareRoom() {
  admission_->SetRoom(room());
  retention_->SetBudget(room() / 2);
}

void JobContext::PublishPlan() {
  // An import pays after each batch, so a round of them should take about a second.
  if (const auto rate = request_.pace.throttle.bytes_per_second;
      rate && request_.kind == JobKind::kImport) {
    plan_.batch_bytes =
        std::min(plan_.batch_bytes, std::max(*rate / plan_.threads / kKiB * kKiB, kMinBuffer));
  }
  // The server's own client commits each statement of a file, so one gentle session holds no more.
  if (request_.kind == JobKind::kImport && plan_.server_room < 2 * NarrowCost().bytes)
    plan_.batch_bytes = std::min(plan_.batch_bytes, 2 * plan_.buffer_bytes);
  ShareRoom();
  if (const auto quota = server_.SetQuota(*control_, plan_.session_quota)) {
    plan_.session_settings[traits().quota_variable] = std::to_string(*quota);
  }
  SetControlQuota(*control_);
  if (tracker_.plan() != shard_plan()) tracker_.SetPlan(shard_plan());
}

void JobContext::Advance(const Tracker::Advance& advance) {
  tracker_.Add(advance);
  throttle_->PayFor(advance.bytes);
}

Cost JobContext::NarrowCost() const { return {costs().Session(request_.kind, plan_.buffer_bytes)}; }

// Few values are larger than the largest statement that could have written them.
Cost JobContext::UnknownCost(Bytes max_row_bytes) const {
  // For a shard, a guess that is too high leaves the whole table to one pod.
  if (IsShard())
    max_row_bytes = std::min(max_row_bytes, traits().largest_row.value_or(max_row_bytes));
  const Bytes guess =
      costs().WideRow(WidePath::kMeasure, std::min(max_row_bytes, max_allowed_packet_));
  return {NarrowCost().bytes + guess, Cost::Kind::kUnknown,
          costs().Retained(WidePath::kMeasure, max_row_bytes)};
}

// A row is refused only by what the server holds for good, and never by the safe estimate.
Cost JobContext::WideCost(WidePath path, Bytes row_bytes, std::string_view row,
                          Bytes parsing) const {
  const Bytes own = costs().WideRow(path, row_bytes) + parsing;
  const Cost cost{
      .bytes = NarrowCost().bytes + own,
      .kind = row_bytes < 2 * plan_.buffer_bytes ? Cost::Kind::kLong : Cost::Kind::kWide,
      .retained = costs().Retained(path, row_bytes) + (costs().retains_memory ? parsing : 0),
      .needed = own < kEstimateError ? 0 : own};
  if (!limits_.server_memory || cost.needed == 0) return cost;
  const Bytes limit = *limits_.server_memory;
  if (cost.needed <= limit - memory_.baseline()) return cost;
  const Bytes free = limit - memory_.Settled();
  if (cost.needed <= free) return cost;
  // With the largest buffer, since a higher limit may bring that.
  const Bytes most = costs().Session(request_.kind, kMaxBuffer) + own;
  throw Error(Reason::kRowTooLarge,
              "{} holds {} and would take {} on the server, whose memory limit of {} leaves {} "
              "free; raise that limit to at least {}",
              row, FormatSize(row_bytes), FormatSize(own), FormatSize(limit),
              FormatSize(std::max<Bytes>(free, 0)),
              FormatQuantity(ServerLimitFor(most, memory_.baseline())));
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

std::optional<Bytes> JobContext::ServerLimit() const {
  return limits_.server_memory ? limits_.server_memory : traits().own_limit;
}

void JobContext::Run(WorkerPool& pool, Work work, const std::function<void()>& watch) {
  control_->CountAsWork(false);
  Standstill standstill(*control_, request_.endpoint.label);
  PoolGovernor governor(
      {memory_, *admission_, pool, plan_, limits_, ServerLimit(), NarrowCost().bytes}, work);
  pool.Run(
      [&] {
        if (!governor.IsDue()) return;
        control_->Execute("DO 0");  // Its locks are the job's, so losing it must end the job.
        governor.Look();
        if (const std::optional<Bytes> free = governor.free())
          server_in_danger_ = *free < std::min(traits().danger_zone, ServerLimit().value_or(0) / 8);
        if (admission_->YieldsToOthers()) Pulse();
        std::string_view cause = standstill.Cause();
        if (cause.empty()) cause = admission_->WaitingFor();
        if (cause.empty() && governor.parks()) cause = "ServerMemory";
        tracker_.SetWorkers(governor.width(), cause);
        watch();
      },
      kTickPeriod);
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

}  // namespace headroom
