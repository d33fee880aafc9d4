#include "operator/controller/reconciler.h"

#include <spdlog/spdlog.h>

#include <thread>
#include <utility>

#include "operator/controller/events.h"

namespace headroom::controller {
namespace {

constexpr std::chrono::seconds kLongestCacheLag{1};

}  // namespace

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
    if (!resource.status.HasOpenAttempt()) {
      admission.lock();
      AwaitLastAdmission();
      last_admitted_ = resource;
    }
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

// Only this process stores attempts, so caches that show its last one show who holds each server.
// Listing every resource for each start would cost the API server seconds in a large cluster.
void Reconciler::AwaitLastAdmission() {
  if (!last_admitted_) return;
  const JobKind kind = last_admitted_->kind;
  const kube::Key key = last_admitted_->key();
  const std::string before = kube::ResourceVersion(last_admitted_->object);
  const auto unseen = [&] { return caches_.resources(kind).VersionOf(key.ns, key.name) == before; };
  // The write may have failed, or may have been applied though its reply was lost.
  if (unseen() && kube::ResourceVersion(client_.Get(ApiOf(kind), key.ns, key.name)) != before) {
    for (const auto end = std::chrono::steady_clock::now() + kLongestCacheLag; unseen();) {
      if (std::chrono::steady_clock::now() > end) {
        throw std::runtime_error("the watch has yet to show the start of " + key.ToString());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
  last_admitted_.reset();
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
