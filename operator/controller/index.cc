#include "operator/controller/index.h"

#include <algorithm>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/policy/diagnosis.h"
#include "operator/controller/server/server_queue.h"

namespace headroom::controller {
namespace {

std::vector<Role> RolesOf(const Resource& resource) {
  const Status& status = resource.status;
  std::vector<Role> roles;
  if (!resource.TakesTurns()) return roles;
  if (std::ranges::count(status.attempts, Outcome::kServerOomKilled, &AttemptStatus::outcome) > 0) {
    roles.push_back(Role::kSawKill);
  }
  if (status.HasOpenAttempt()) {
    roles.push_back(Role::kHolds);
  } else if (WaitsForServer(resource)) {
    const Role queued = status.gave_way ? Role::kGaveWay : Role::kQueued;
    roles.push_back(status.phase == Phase::kQueued ? queued : Role::kApproaches);
  }
  return roles;
}

}  // namespace

std::vector<std::string> ServerTerms(Role role, const ServerStatus& server) {
  std::vector<std::string> terms = {fmt::format("{} at {}", static_cast<int>(role), server.id)};
  for (const std::string& pod : server.pods) {
    terms.push_back(fmt::format("{} on {}", static_cast<int>(role), pod));
  }
  return terms;
}

std::vector<kube::IndexEntry> IndexResource(JobKind kind, const Json& object) try {
  if (kube::IsDeleting(object)) return {};
  const Resource resource(kind, object);
  const Time place = resource.status.queue_time.value_or(resource.creation_time());
  const std::string rank = fmt::format("{:020}", place.time_since_epoch().count());
  std::vector<kube::IndexEntry> entries;
  if (resource.NeedsItsDump()) entries.push_back({kReaderTerm});
  if (const Json& owner = kube::ControllerOf(object); !owner.is_null()) {
    entries.push_back({OwnerTerm(kube::Text(owner, {"uid"}))});
  }
  for (const Role role : RolesOf(resource)) {
    for (const std::string& term : ServerTerms(role, ServerOf(object))) {
      entries.push_back({term, rank});
    }
  }
  return entries;
} catch (const std::exception&) {
  return {};  // Someone else wrote its status. Its own reconcile reports that.
}

std::string OwnerTerm(const std::string& uid) { return "by " + uid; }

std::vector<kube::IndexEntry> IndexJob(const Json& job) {
  return {{OwnerTerm(kube::Text(kube::ControllerOf(job), {"uid"}))}};
}

std::string JobPodsTerm(const std::string& ns, const std::string& job) {
  return fmt::format("of {}/{}", ns, job);
}

std::string ServerPodsTerm(const std::string& server_id) { return "at " + server_id; }

std::vector<kube::IndexEntry> IndexPod(const Json& pod) {
  std::vector<kube::IndexEntry> entries = {
      {JobPodsTerm(kube::Namespace(pod), kube::Text(pod, {"metadata", "labels", kJobLabel}))}};
  if (OutlivedSince(pod)) {
    entries.push_back({OwnerTerm(kube::Text(pod, {"metadata", "labels", kUidLabel}))});
  }
  if (!PodEnded(pod)) {
    entries.push_back(
        {ServerPodsTerm(kube::Text(pod, {"metadata", "annotations", kServerAnnotation}))});
  }
  return entries;
}

}  // namespace headroom::controller
