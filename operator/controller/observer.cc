#include "operator/controller/observer.h"

#include <set>

#include "operator/controller/index.h"
#include "operator/controller/job_manifest.h"

namespace headroom::controller {
namespace {

using kube::At;
using kube::Text;

constexpr int kLogLines = 30;
constexpr int kExternalNameHops = 3;
// A pod that is merely starting does not cost a search for Events.
constexpr std::chrono::seconds kUsualStart{2};
// The first in a queue, and the second in case that is the resource itself.
constexpr size_t kFirstInQueue = 2;

}  // namespace

Observation Observer::Observe(const Resource& resource, Source source, Time now) const {
  Observation seen{.resource = resource, .now = now};
  const Status& status = resource.status;
  if (resource.IsSettled()) return seen;
  if (status.phase == Phase::kQueued && status.server && status.queue_time &&
      status.observed_generation == resource.generation()) {
    // A long queue is woken often. Those who must wait on cost the API server nothing.
    seen.server.status = *status.server;
    seen.neighbours = ObserveNeighbours(resource, *status.server);
    if (WhoIsAhead(resource, *status.queue_time, seen.neighbours)) return seen;
  }
  if (!status.HasOpenAttempt()) {
    if (resource.suspended()) return seen;
    seen.server = ObserveServer(resource);
    seen.neighbours = ObserveNeighbours(resource, seen.server.status);
    return seen;
  }
  seen.attempt = ObserveAttempt(resource, source, now);
  if (FindEnding(seen.attempt)) seen.server = ObserveServer(resource);
  if (!status.attempts.back().ran && status.server) {
    seen.neighbours = ObserveNeighbours(resource, *status.server);
  }
  return seen;
}

JobObjects Observer::ObserveAttempt(const Resource& resource, Source source, Time now) const {
  const AttemptStatus& attempt = resource.status.attempts.back();
  const std::string ns = kube::Namespace(resource.object);
  JobObjects objects;
  std::vector<Json> pods;
  if (source == Source::kApiServer) {
    objects.job = client_.Get(kube::kJobs, ns, attempt.job);
    kube::Query query = {{"labelSelector", fmt::format("{}={}", kJobLabel, attempt.job)}};
    // A Job that nobody has seen is about to be created, and is all but sure to have no pod.
    if (objects.job.is_null() && attempt.job_uid.empty()) query.insert(kube::kRecentWillDo);
    pods = client_.List(kube::kPods, ns, query).items;
  } else {
    objects.job = caches_.jobs().Get(ns, attempt.job);
    pods = caches_.pods().Select(JobPodsTerm(ns, attempt.job));
  }
  if (Text(kube::ControllerOf(objects.job), {"uid"}) != kube::Uid(resource.object)) {
    objects.job = nullptr;
  }
  objects.pod = PickPod(pods);

  if (PodRan(objects.pod)) {
    // Each status write wakes us again, which must not turn into a loop of log reads.
    const Time due =
        resource.status.progress_time.value_or(Time()) + ProgressInterval(attempt, now);
    if (now >= due || PodEnded(objects.pod)) {
      objects.log = client_.TailLog(objects.pod, kJobContainer, kLogLines).value_or("");
    }
  } else if (!objects.job.is_null() && now - attempt.start_time >= kUsualStart) {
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
  objects.selector = kube::FormatSelector(database.value(
      "podSelector", Json{{"matchLabels", At(objects.service, {"spec", "selector"})}}));
  if (database.contains("podSelector")) objects.hostname.clear();
  if (!objects.selector.empty()) {
    const std::string pods_ns = objects.service.is_null() ? ns : kube::Namespace(objects.service);
    kube::Query query = {{"labelSelector", objects.selector}};
    // Only the end of an attempt must not miss a kill.
    if (!resource.status.HasOpenAttempt()) query.insert(kube::kRecentWillDo);
    try {
      objects.pods = client_.List(kube::kPods, pods_ns, query).items;
    } catch (const kube::ApiError& error) {
      // A malformed selector matches no pod, which the resource's condition reports.
      if (error.code() != 400) throw;
    }
  }
  return InspectServer(database, ns, objects);
}

ServerObjects Observer::FindService(const std::string& host, const std::string& ns,
                                    int hops_left) const {
  for (const ServiceName& name : ServiceNames(host, ns)) {
    const Json service = client_.Get(kube::kServices, name.ns, name.service);
    if (service.is_null()) continue;
    if (!name.hostname.empty() && Text(service, {"spec", "clusterIP"}) != "None") continue;
    const std::string alias = Text(service, {"spec", "externalName"});
    if (!alias.empty() && hops_left > 0) return FindService(alias, ns, hops_left - 1);
    return {.host = host, .service = service, .hostname = name.hostname};
  }
  return {.host = host};
}

Neighbours Observer::ObserveNeighbours(const Resource& resource, const ServerStatus& server) const {
  Neighbours neighbours{.pods = caches_.pods().Select(ServerPodsTerm(server.id))};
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
    // Those that wait come first, so that one that starts meanwhile is not missed in both roles.
    for (const Role role : kWaitingRoles) add(kind, role, kFirstInQueue);
    for (const Role role : {Role::kHolds, Role::kSawKill}) add(kind, role, kube::ObjectStore::kAll);
  }
  return neighbours;
}

}  // namespace headroom::controller
