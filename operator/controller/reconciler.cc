#include "operator/controller/reconciler.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "operator/controller/events.h"

namespace headroom::controller {

Reconciler::Reconciler(kube::Client& client, const Caches& caches, JobDefaults defaults,
                       Clock clock)
    : client_(client),
      caches_(caches),
      observer_(client, caches),
      defaults_(std::move(defaults)),
      clock_(std::move(clock)) {}

std::optional<std::chrono::seconds> Reconciler::Reconcile(const kube::Key& key) {
  const std::optional<JobKind> kind = ParseEnum<JobKind>(key.kind);
  if (!kind) return std::nullopt;
  const Resource resource(*kind, caches_.resources(*kind).Get(key.ns, key.name));
  // The garbage collector removes a deleted resource's Jobs, and its data stays.
  if (resource.object.is_null() || kube::IsDeleting(resource.object)) return std::nullopt;

  Observation observed = observer_.Observe(resource, Source::kCaches, clock_());
  Decision decision = Decide(observed);

  std::unique_lock admission(admission_, std::defer_lock);
  if (decision.irreversible) {
    if (!resource.status.HasOpenAttempt()) admission.lock();
    const Json current = client_.Get(ApiOf(*kind), key.ns, key.name);
    // The change that the cache has yet to show will bring us back.
    if (kube::ResourceVersion(current) != kube::ResourceVersion(resource.object)) {
      return std::nullopt;
    }
    observed = observer_.Observe(resource, Source::kApiServer, clock_());
    decision = Decide(observed);
  }

  if (decision.action == Action::kDeleteJob) client_.Delete(kube::kJobs, observed.attempt.job);
  if (decision.action == Action::kCreateJob) {
    if (const auto rejection = CreateJob(resource)) {
      observed.rejection = *rejection;
      decision = Decide(observed);
    }
  }
  Publish(observed, decision.status);
  return decision.revisit;
}

std::optional<std::string> Reconciler::CreateJob(const Resource& resource) {
  try {
    client_.Create(kube::kJobs, BuildJob(resource, defaults_));
    return std::nullopt;
  } catch (const kube::ApiError& error) {
    if (error.code() >= 500 || error.code() == 401 || error.code() == 429) throw;
    return error.what();
  }
}

void Reconciler::Publish(const Observation& observed, const Status& status) {
  const Resource& resource = observed.resource;
  const Json& previous = kube::At(resource.object, {"status"});
  Json updated = resource.object;
  updated["status"] = WriteStatus(status, previous, observed.now);
  if (updated["status"] == previous) return;
  try {
    client_.UpdateStatus(ApiOf(resource.kind), updated);
  } catch (const kube::ApiError& error) {
    // It changed or went away meanwhile. The watch will report that, and we decide afresh.
    if (error.reason() == "Conflict" || error.code() == 404) return;
    throw;
  }
  for (const Json& event : EventsFor(resource, status, observed.now)) {
    spdlog::info("{}: {}: {}", resource.key().ToString(), kube::Text(event, {"reason"}),
                 kube::Text(event, {"message"}));
    try {
      client_.Create(kube::kEvents, event);
    } catch (const std::runtime_error& error) {
      spdlog::warn("{}: cannot record an Event: {}", resource.key().ToString(), error.what());
    }
  }
}

}  // namespace headroom::controller
