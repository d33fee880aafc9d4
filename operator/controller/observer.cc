#include "operator/controller/observer.h"

#include <algorithm>
#include <set>

#include "operator/controller/index.h"
#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/objects/storage.h"
#include "operator/controller/policy/shards.h"
#include "operator/controller/server/proxies.h"
#include "operator/controller/server/server_use.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr int kLogLines = 30;
constexpr size_t kMostSilentNodes = 3;
constexpr int kExternalNameHops = 3;
// A pod that is merely starting does not cost a search for Events.
constexpr std::chrono::seconds kUsualStart{2};
constexpr std::chrono::seconds kMetricsPatience{2};
// The first in a queue, and the second in case that is the resource itself.
constexpr size_t kFirstInQueue = 2;

bool IsControlledBy(const Json& object, const Json& owner) {
  return Text(kube::ControllerOf(object), {"uid"}) == kube::Uid(owner);
}

}  // namespace

Observation Observer::Observe(const Resource& resource, Source source, Time now) const {
  Observation seen{.resource = resource, .now = now};
  const Status& status = resource.status;
  seen.clean_up = ObserveHelperJob(resource.object, status.clean_up, source, now);
  if (resource.IsSettled() || status.IsCleaningUp()) return seen;
  if (kube::IsDeleting(resource.object) && !status.HasOpenAttempt()) return seen;
  if (resource.LacksSource()) {
    const std::string dump = Text(resource.spec(), {"from", "dumpRef", "name"});
    seen.dump = caches_.resources(JobKind::kDump).Get(kube::Namespace(resource.object), dump);
    seen.resolver = ObserveHelperJob(resource.object, status.resolver, source, now);
    return seen;
  }
  if (status.phase == Phase::kQueued && status.server && status.queue_time &&
      status.observed_generation == resource.generation()) {
    // A long queue is woken often. Resources that must keep waiting cost the API server nothing.
    seen.server.status = *status.server;
    seen.neighbours = ObserveNeighbours(resource, *status.server, now);
    if (!FindTurn(resource, *status.server, *status.queue_time, seen.neighbours, now).ahead.empty())
      return seen;
  }
  if (!status.HasOpenAttempt()) {
    if (resource.suspended() || !resource.TakesTurns()) return seen;
    if (const std::string claim = SharedClaimOf(resource); !claim.empty())
      seen.claim = client_.Get(kube::kClaims, kube::Namespace(resource.object), claim);
    seen.server = ObserveServer(resource);
    seen.neighbours = ObserveNeighbours(resource, seen.server.status, now);
    return seen;
  }
  seen.attempt = ObserveAttempt(resource, source, now);
  if (!resource.TakesTurns()) return seen;
  if (FindStepEnding(seen.attempt, status.attempts.back())) seen.server = ObserveServer(resource);
  const AttemptStatus& attempt = status.attempts.back();
  if ((!attempt.ran || (attempt.step && !PodRan(seen.attempt.pod))) && status.server) {
    seen.neighbours = ObserveNeighbours(resource, *status.server, now);
  }
  return seen;
}

ScheduleObservation Observer::Observe(const Schedule& schedule, Source source, Time now) const {
  ScheduleObservation seen{.schedule = schedule, .now = now};
  const Json& owner = schedule.object;
  seen.runs = RunsOf(owner, schedule.run_kind(), source);
  seen.tests = RunsOf(owner, JobKind::kRestoreTest, Source::kCaches);
  if (source == Source::kApiServer && (schedule.tests_restores() || !seen.tests.empty()))
    seen.tests = RunsOf(owner, JobKind::kRestoreTest, source);
  if (schedule.status.retention && !schedule.status.retention->outcome)
    seen.readers = DumpReaders();
  seen.pruner = ObserveHelperJob(owner, schedule.status.retention, source, now);
  return seen;
}

std::vector<Resource> Observer::RunsOf(const Json& schedule, JobKind kind, Source source) const {
  const kube::Query its_own = {
      {"labelSelector", fmt::format("{}={}", kScheduleLabel, kube::Name(schedule))}};
  const std::vector<Json> objects =
      source == Source::kApiServer
          ? client_.List(ApiOf(kind), kube::Namespace(schedule), its_own).items
          : caches_.resources(kind).Select(OwnerTerm(kube::Uid(schedule)));
  std::vector<Resource> runs;
  for (const Json& run : objects) {
    if (IsControlledBy(run, schedule) && !kube::IsDeleting(run)) runs.emplace_back(kind, run);
  }
  return runs;
}

std::optional<Bytes> Observer::MeasureServer(const Server& server) const {
  if (server.containers.empty()) return std::nullopt;
  return FullestUse(server,
                    client_.TryList(kube::kPodMetrics, server.pods_namespace,
                                    {{"labelSelector", server.selector}}, kMetricsPatience));
}

OwnedObjects Observer::ObjectsOwnedBy(const Json& owner) const {
  const std::string term = OwnerTerm(kube::Uid(owner));
  return {caches_.jobs().Select(term), caches_.pods().Select(term)};
}

std::vector<Resource> Observer::DumpReaders() const {
  std::vector<Resource> readers;
  for (const JobKind kind : kKinds) {
    for (Json& object : caches_.resources(kind).Select(kReaderTerm))
      readers.emplace_back(kind, std::move(object));
  }
  return readers;
}

JobObjects Observer::ObserveHelperJob(const Json& owner, const std::optional<HelperJob>& helper,
                                      Source source, Time now) const {
  if (!helper || helper->outcome || helper->job.empty()) return {};
  JobObjects objects =
      ObserveJob(owner, helper->job, !helper->job_uid.empty(), source, helper->start_time, now);
  // A long list of backups does not fit the termination message.
  if (const auto ending = FindEnding(objects); ending && !ending->result)
    objects.log = ReadLog(objects.pod).value_or("");
  return objects;
}

JobObjects Observer::ObserveAttempt(const Resource& resource, Source source, Time now) const {
  const AttemptStatus& attempt = resource.status.attempts.back();
  const bool is_indexed = attempt.step == SpreadStep::kShard;
  JobObjects objects =
      ObserveJob(resource.object, attempt.job, !attempt.job_uid.empty(), source, attempt.start_time,
                 now, is_indexed ? std::optional(attempt.plan.pods) : std::nullopt);
  // Each status write wakes us again, which must not turn into a loop of log reads.
  const Time due = resource.status.progress_time.value_or(Time()) + ProgressInterval(attempt, now);
  if (!is_indexed) {
    if (now >= due || PodEnded(objects.pod)) objects.log = ReadLog(objects.pod).value_or("");
  } else if (FindStepEnding(objects, attempt)) {
    ReadShardLogs(objects.shards, /*while_they_run=*/false);
  } else if (now >= due && !attempt.stop &&
             TakeLogTurn(kube::Uid(objects.job), now, ProgressInterval(attempt, now))) {
    ReadShardLogs(objects.shards, /*while_they_run=*/true);
  }
  return objects;
}

std::optional<std::string> Observer::ReadLog(const Json& pod) const {
  return HasReadableLog(pod) ? client_.TailLog(pod, kJobContainer, kLogLines) : "";
}

// While the sum stands still, the status shows nothing of when hundreds of logs were last read.
bool Observer::TakeLogTurn(const std::string& job_uid, Time now,
                           std::chrono::seconds interval) const {
  const std::scoped_lock lock(mutex_);
  std::erase_if(next_log_turns_, [&](const auto& turn) { return turn.second <= now; });
  return next_log_turns_.emplace(job_uid, now + interval).second;
}

// A pod that has ended has left its last report in its termination message, unless the kubelet cut
// that to share the room among many containers. A node that does not answer holds up a read for a
// minute, so it is asked once.
void Observer::ReadShardLogs(std::vector<ShardPod>& shards, bool while_they_run) const {
  std::set<std::string> silent_nodes;
  for (ShardPod& shard : shards) {
    const std::optional<Ending> ending = FindEnding({.pod = shard.pod});
    if (!PodRan(shard.pod) || (ending ? ending->result.has_value() : !while_they_run)) continue;
    const std::string node = Text(shard.pod, {"spec", "nodeName"});
    if (!silent_nodes.contains(node)) shard.log = ReadLog(shard.pod);
    if (!shard.log) silent_nodes.insert(node);
    shard.log = shard.log.value_or("");
    if (silent_nodes.size() > kMostSilentNodes) return;
  }
}

JobObjects Observer::ObserveJob(const Json& owner, const std::string& name, bool was_seen,
                                Source source, Time start, Time now,
                                std::optional<int> shards) const {
  const std::string ns = kube::Namespace(owner);
  JobObjects objects;
  std::vector<Json> pods;
  if (source == Source::kApiServer) {
    objects.job = client_.Get(kube::kJobs, ns, name);
    kube::Query query = {{"labelSelector", fmt::format("{}={}", kJobLabel, name)}};
    // A Job that nobody has seen is about to be created, and is all but sure to have no pod.
    if (objects.job.is_null() && !was_seen) query.insert(kube::kRecentWillDo);
    pods = client_.List(kube::kPods, ns, query).items;
  } else {
    objects.job = caches_.jobs().Get(ns, name);
    pods = caches_.pods().Select(JobPodsTerm(ns, name));
  }
  for (Json& pod : pods) pod = WithLossMarked(std::move(pod), now);
  // A lost pod would keep its Job's deletion from ever ending.
  const bool is_as_good_as_gone = kube::IsDeleting(objects.job) &&
                                  std::ranges::any_of(pods, PodIsLost) &&
                                  std::ranges::all_of(pods, PodEnded);
  if (!IsControlledBy(objects.job, owner) || is_as_good_as_gone) objects.job = nullptr;
  if (shards) {
    PickShards(pods, *shards, objects);
  } else {
    objects.pod = PickPod(pods);
  }

  if (!PodRan(objects.pod) && !objects.job.is_null() && now - start >= kUsualStart) {
    const std::string uid = kube::Uid(objects.pod.is_null() ? objects.job : objects.pod);
    objects.events =
        client_
            .List(kube::kEvents, ns, {{"fieldSelector", "type=Warning,involvedObject.uid=" + uid}})
            .items;
  }
  return objects;
}

Server Observer::ObserveServer(const Resource& resource) const {
  const Json& database = At(resource.spec(), {"database"});
  const std::string ns = kube::Namespace(resource.object);
  ServerObjects objects = FindService(Text(database, {"host"}), ns, kExternalNameHops);
  const std::string pods_ns = objects.service.is_null() ? ns : kube::Namespace(objects.service);
  // Only the end of an attempt must not miss a kill.
  const bool is_ending = resource.status.HasOpenAttempt();
  const auto select = [&](const Json& selector) {
    objects.selector = kube::FormatSelector(selector);
    kube::Query query = {{"labelSelector", objects.selector}};
    if (!is_ending) query.insert(kube::kRecentWillDo);
    if (!objects.selector.empty()) objects.pods = ListPods(pods_ns, query);
    return !objects.pods.empty();
  };
  if (database.contains("podSelector")) {
    select(database.at("podSelector"));
    objects.hostname.clear();
  } else if (select({{"matchLabels", LabelsOfServersBehind(objects.service)}})) {
    objects.hostname.clear();
  } else {
    select({{"matchLabels", At(objects.service, {"spec", "selector"})}});
  }
  // A failover takes the pod that was killed out of the Service.
  const ServerStatus at_start = is_ending ? ServerOf(resource.object) : ServerStatus();
  for (const std::string& path : at_start.pods) {
    const std::string name = path.substr(path.find('/') + 1);
    if (std::ranges::count(objects.pods, name, kube::Name) > 0) continue;
    for (Json& pod : ListPods(pods_ns, {{"fieldSelector", "metadata.name=" + name}}))
      objects.former_pods.push_back(std::move(pod));
  }
  return InspectServer(database, ns, objects);
}

std::vector<Json> Observer::ListPods(const std::string& ns, const kube::Query& query) const {
  try {
    return client_.List(kube::kPods, ns, query).items;
  } catch (const kube::ApiError& error) {
    // A malformed selector matches no pod, which the resource's condition reports.
    if (error.code() != 400) throw;
    return {};
  }
}

ServerObjects Observer::FindService(const std::string& host, const std::string& ns,
                                    int hops_left) const {
  std::string closed_namespace;
  for (const ServiceName& name : ServiceNames(host, ns)) {
    Json service;
    try {
      service = client_.Get(kube::kServices, name.ns, name.service);
    } catch (const kube::ApiError& error) {
      // With rights in some namespaces only. Any host of two labels reads as a Service somewhere.
      if (error.code() != 403) throw;
      closed_namespace = name.ns;
    }
    if (service.is_null()) continue;
    if (!name.hostname.empty() && Text(service, {"spec", "clusterIP"}) != "None") continue;
    const std::string alias = Text(service, {"spec", "externalName"});
    if (!alias.empty() && hops_left > 0) return FindService(alias, ns, hops_left - 1);
    return {.host = host, .service = service, .hostname = name.hostname};
  }
  return {.host = host, .closed_namespace = closed_namespace};
}

Neighbours Observer::ObserveNeighbours(const Resource& resource, const ServerStatus& server,
                                       Time now) const {
  Neighbours neighbours{.patience_with_strangers = patience_with_strangers_};
  for (const Json& pod : caches_.pods().Select(ServerPodsTerm(server.id))) {
    const Json job =
        caches_.jobs().Get(kube::Namespace(pod), Text(kube::ControllerOf(pod), {"name"}));
    if (!PodIsLost(WithLossMarked(pod, now)) && HoldsServer(pod, job, resource, server))
      neighbours.pods.push_back(pod);
  }
  std::set<kube::Key> seen = {resource.key()};
  const auto add = [&](JobKind kind, Role role, size_t limit) {
    const kube::WatchCache& cache = caches_.resources(kind);
    for (const std::string& term : ServerTerms(role, server)) {
      for (const auto& [ns, name] : cache.SelectIds(term, limit)) {
        if (!seen.insert({std::string(NameOf(kind)), ns, name}).second) continue;
        Json other = cache.Get(ns, name);
        if (!other.is_null()) neighbours.resources.emplace_back(kind, std::move(other));
      }
    }
  };
  for (const JobKind kind : kKinds) {
    // The resources that wait come first, so that one that starts meanwhile is not missed in both
    // roles.
    for (const Role role : kWaitingRoles) add(kind, role, kFirstInQueue);
    for (const Role role : {Role::kHolds, Role::kSawKill}) add(kind, role, kube::ObjectStore::kAll);
  }
  return neighbours;
}

}  // namespace headroom::controller
