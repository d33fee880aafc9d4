#include "engine/runtime/server_link.h"

#include <algorithm>

#include "engine/base/pulse.h"
#include "engine/memory/cgroup.h"
#include "engine/runtime/watch/lock_wait_detector.h"
#include "engine/runtime/watch/server_capacity.h"
#include "engine/sizing/quantity.h"
#include "engine/sql/client/variables.h"

namespace headroom {
namespace {

constexpr std::chrono::milliseconds kTickPeriod(20);
constexpr Bytes kControlPacket = 1 * kMiB;

SessionVariables VariablesOf(const JobRequest& request) {
  SessionVariables variables = request.session_variables;
  if (request.import.seed_replica) variables["sql_log_bin"] = "0";
  return variables;
}

std::unique_ptr<Connection> ConnectControl(Server& server, Attempt& attempt) {
  auto control = server.Connect(kControlPacket, attempt.stop());
  control->CountAsWork(true);
  server.LookForSource(*control);
  attempt.tracker().SetServer({ReadServerIdentity(*control), ReadStartTime(*control)});
  NoteIfExposed(attempt, *control);
  return control;
}

}  // namespace

void NoteIfExposed(const Attempt& attempt, const Connection& connection) {
  if (!connection.is_exposed()) return;
  attempt.tracker().Note(fmt::format(
      "The connection to {} is in plain text, without TLS. The TLS mode Required refuses that.",
      attempt.request().endpoint.Address()));
}

ServerLink::ServerLink(Attempt& attempt)
    : attempt_(attempt),
      server_(attempt.request().endpoint, VariablesOf(attempt.request()), attempt.stop()),
      heartbeat_(server_, std::bind_front(&Attempt::Abort, &attempt)),
      control_(ConnectControl(server_, attempt)),
      memory_(dialect(), *control_),
      max_allowed_packet_(control_->Integer("SELECT @@max_allowed_packet")),
      planner_(attempt.request(), ReadLimits(), traits(), max_allowed_packet_),
      admission_({.one_wide_at_a_time = !planner_.knows_server_limit(),
                  .idle_free = ServerLimit().value_or(0) - memory_.baseline()}) {
  ReportQuota();
  attempt.tracker().SetStage("Preparing");
}

Limits ServerLink::ReadLimits() {
  const JobRequest& request = attempt_.request();
  Limits limits = request.limits;
  limits.server_baseline = memory_.baseline();
  // A server can be tuned to far less than its usual fixed parts.
  limits.server_least = memory_.Settled() / 3 * 2;
  limits.server_measured = memory_.measured();
  limits.server_costs = dialect().ReadCosts(*control_);
  // Outside a container the server sees the whole machine, so its figure can only lower ours.
  if (limits.server_memory) Tighten(limits.server_memory, traits().own_limit);
  if (attempt_.IsShard() && request.ceiling) {
    // The prepare step has measured the server, which by now carries the other shards.
    limits.server_instances = request.ceiling->server_instances;
    if (traits().least_baseline) limits.server_baseline = traits().least_baseline;
    limits.server_use.reset();
    return limits;
  }
  if (limits.max_pods > 1)
    limits.server_instances = CountInstances(server_, limits.max_pods, attempt_.stop());
  // Those that are in use when a shard starts may be the other shards'.
  limits.free_connections = CountFreeConnections(*control_, /*less_used=*/!attempt_.IsShard());
  return limits;
}

std::unique_ptr<Connection> ServerLink::ConnectFirst() {
  if (!planner_.costs().table_caches) return nullptr;
  auto connection = server_.Connect(SessionPacket(kMaxBuffer), attempt_.stop());
  connection->CountAsWork(true);
  const std::optional<Bytes> quota = SetControlQuota(*connection);
  if (server_.IsSetByUser(traits().quota_variable)) users_quota_ = quota;
  return connection;
}

std::unique_ptr<Connection> ServerLink::ConnectWorker(std::unique_ptr<Connection> first) {
  if (!first) return server_.Connect(WorkerPacket(), attempt_.stop());
  if (users_quota_)
    first->Execute(fmt::format("SET SESSION {} = {}", traits().quota_variable, *users_quota_));
  return first;
}

std::shared_ptr<Connection> ServerLink::BorrowControl() {
  return {control_.get(), [this](Connection* control) {
            try {
              server_.Reset(*control);
              control->Execute("USE information_schema");
              SetControlQuota(*control);
              if (attempt_.request().kind != JobKind::kAnalyze)
                server_.LimitSilence(*control, kLongestSilence);
            } catch (const Error& error) {
              attempt_.Abort(error);
            }
          }};
}

// TiDB keeps a session's timestamp in ways that no setting puts back.
std::shared_ptr<Connection> ServerLink::ConnectAside(const std::stop_token& stop) {
  const int workers =
      plan().threads + (planner_.limits().holds_tables && plan().threads > 1 ? 1 : 0);
  if (planner_.limits().free_connections && dialect().history() == nullptr &&
      1 + workers + connections_aside_ >= *planner_.limits().free_connections / plan().pods)
    return BorrowControl();
  std::shared_ptr<Connection> connection = server_.Connect(kControlPacket, stop);
  SetControlQuota(*connection);
  ++connections_aside_;
  return {connection.get(), [this, connection](Connection*) { --connections_aside_; }};
}

bool ServerLink::HasNamedLocks() {
  std::call_once(named_locks_probed_, [&] {
    try {
      if (traits().named_locks)
        control_->Execute("DO GET_LOCK('headroom:probe', 0), RELEASE_LOCK('headroom:probe')");
      has_named_locks_ = traits().named_locks;
    } catch (const SqlError& error) {
      if (error.reason() != Reason::kAccessDenied && error.reason() != Reason::kSqlFailed) throw;
    }
  });
  return has_named_locks_;
}

void ServerLink::AdoptPlan() {
  attempt_.Begin(JobFixedUse(planner_.limits()));
  planner_.session_settings() = server_.Adopt(*control_, plan());
  adopted_ = true;
  // A server that does not stream its rows copies a value for each slice of it.
  if (attempt_.request().kind == JobKind::kDump && !traits().streams_rows)
    whole_row_bytes_ = WidestWholeRow(plan(), planner_.limits());
  PublishPlan();
  if (ServerLimit() && !memory_.measured()) {
    attempt_.tracker().Note(
        fmt::format("The account may not read the server's memory use, so the job cannot yield to "
                    "other load; {}.",
                    traits().memory_fix));
  }
}

bool ServerLink::NarrowFor(std::span<const TableShape> shapes) {
  return planner_.costs().table_caches && NarrowFor(planner_.LoadFor(shapes));
}

bool ServerLink::NarrowFor(const TableLoad& load) {
  const bool changed = planner_.NarrowFor(load);
  changed || attempt_.IsPrepare() ? PublishPlan() : ShareRoom();
  return changed;
}

void ServerLink::UseFewerThreads(int threads, LimitedBy limited_by, std::string_view why) {
  if (planner_.UseFewerThreads(threads, limited_by, why)) PublishPlan();
}

void ServerLink::NarrowForOpened(const MemoryUse& before, int64_t opened, Bytes modelled) {
  const std::optional<MemoryUse> after = memory_.Read();
  if (!after || opened == 0) return;
  const Bytes unforeseen = after->warm - before.warm - modelled;
  if (unforeseen <= 0) return;
  NarrowFor(WithSurcharge(planner_.table_load(), unforeseen / opened, planner_.limits().tables,
                          planner_.costs().table_caches.value()));
}

void ServerLink::MeasureSurvey(const std::function<void()>& survey) {
  const std::optional<TableCaches> caches = planner_.costs().table_caches;
  if (!caches || !caches->shared) return survey();
  const std::optional<MemoryUse> before = memory_.Read();
  survey();
  if (!before) return;
  NarrowForOpened(*before, std::min(planner_.limits().tables, caches->first_session),
                  planner_.table_load().once);
}

void ServerLink::ShareRoom() {
  admission_.SetRoom(planner_.room());
  retained_memory_.SetBudget(planner_.room() / 2);
}

void ServerLink::PublishPlan() {
  if (!adopted_) return;
  planner_.FitImportBatch();
  ShareRoom();
  if (const auto quota = server_.SetQuota(*control_, plan().session_quota))
    planner_.session_settings()[traits().quota_variable] = std::to_string(*quota);
  SetControlQuota(*control_);
  Tracker& tracker = attempt_.tracker();
  if (tracker.plan() != planner_.shard_plan()) tracker.SetPlan(planner_.shard_plan());
}

Cost ServerLink::WideCost(WidePath path, Bytes row_bytes, std::string_view row,
                          Bytes parsing) const {
  return planner_.WideCost(path, row_bytes, row, parsing, memory_.baseline(),
                           [this] { return memory_.Settled(); });
}

std::optional<Bytes> ServerLink::ServerLimit() const {
  return planner_.limits().server_memory ? planner_.limits().server_memory : traits().own_limit;
}

void ServerLink::Run(WorkerPool& pool, Work work, const std::function<void()>& watch) {
  control_->CountAsWork(false);
  LockWaitDetector lock_waits(*control_, attempt_.request().endpoint.label);
  PoolGovernor governor({memory_, admission_, pool, plan(), planner_.limits(), ServerLimit(),
                         planner_.NarrowCost().bytes},
                        work);
  pool.Run(
      [&] {
        if (!governor.IsDue()) return;
        control_->Execute("DO 0");  // Its locks are the job's, so losing it must end the job.
        governor.Poll();
        width_ = std::max(governor.width(), 1);
        if (const std::optional<Bytes> free = governor.free())
          server_in_danger_ = *free < std::min(traits().danger_zone, ServerLimit().value_or(0) / 8);
        if (admission_.YieldsToOthers()) Pulse();
        std::string_view cause = lock_waits.Cause();
        if (cause.empty()) cause = admission_.WaitingFor();
        if (cause.empty() && governor.parks()) cause = "ServerMemory";
        attempt_.tracker().SetWorkers(governor.width(), admission_.charged(), cause);
        watch();
      },
      kTickPeriod);
  control_->CountAsWork(true);
  attempt_.tracker().SetWorkers(0, 0, "");
}

Bytes ServerLink::ControlQuota() const {
  return std::max(plan().session_quota, kLeastControlQuota);
}

// The user's quota is meant for rows; a smaller batch cannot help a catalog query that passes it.
std::optional<Bytes> ServerLink::SetControlQuota(Connection& connection) const {
  const std::optional<Bytes> quota = server_.SetQuota(connection, ControlQuota());
  if (quota && *quota > 0 && *quota < kLeastControlQuota) {
    connection.Execute(
        fmt::format("SET SESSION {} = {}", traits().quota_variable, kLeastControlQuota));
  }
  return quota;
}

void ServerLink::ReportQuota() {
  const Bytes wanted = ControlQuota();
  const std::optional<Bytes> quota = SetControlQuota(*control_);
  const std::string& variable = traits().quota_variable;
  if (!quota && !ReadVariable(*control_, variable)) {
    attempt_.tracker().Note(
        "The server has no memory quota for sessions. Statements are still admitted by their "
        "cost.");
  } else if (!quota) {
    attempt_.tracker().Note(
        fmt::format("The account may not set {}, so sessions run without a quota; grant it "
                    "SESSION_VARIABLES_ADMIN. Statements are still admitted by their cost.",
                    variable));
  } else if (const std::string why = dialect().WhyQuotaIsVoid(*control_); !why.empty()) {
    attempt_.tracker().Note(why + " Statements are still admitted by their cost.");
  } else if (*quota != wanted) {
    attempt_.tracker().Note(fmt::format("{} reads back as {}, in place of the plan's quota.",
                                        variable, FormatSize(*quota)));
  }
}

}  // namespace headroom
