#include "operator/controller/reconciler.h"

#include <spdlog/spdlog.h>

#include <thread>
#include <utility>

#include "operator/controller/index.h"
#include "operator/controller/objects/job_defaults.h"
#include "operator/controller/policy/clean_up.h"
#include "operator/controller/writes.h"

namespace headroom::controller {
namespace {

constexpr std::chrono::seconds kLongestCacheLag{1};

}  // namespace

Reconciler::Reconciler(kube::Client& client, const Caches& caches, JobDefaults defaults,
                       Clock clock)
    : client_(client),
      caches_(caches),
      observer_(client, caches, defaults.patience_with_strangers.value_or(kPatienceWithStrangers)),
      defaults_(std::move(defaults)),
      clock_(std::move(clock)) {}

void Reconciler::NoteDeletion(JobKind kind, const Json& last_state) {
  std::vector<Json> events = EventsForDeletion(Resource(kind, last_state), clock_());
  const std::scoped_lock lock(deletions_mutex_);
  if (!events.empty()) deletions_[KeyOf(kind, last_state).ToString()] = std::move(events);
}

void Reconciler::AnnounceDeletion(const kube::Key& key) {
  std::unique_lock lock(deletions_mutex_);
  const auto deletion = deletions_.extract(key.ToString());
  lock.unlock();
  if (!deletion) return;
  for (const Json& event : deletion.mapped()) {
    spdlog::warn("{}: {}", key.ToString(), kube::Text(event, {"message"}));
    TryCreate(client_, kube::kEvents, event);
  }
}

std::optional<std::chrono::seconds> Reconciler::Reconcile(const kube::Key& key) {
  const std::optional<JobKind> kind = ParseEnum<JobKind>(key.kind);
  if (!kind) return std::nullopt;
  const Json object = caches_.resources(*kind).Get(key.ns, key.name);
  AnnounceDeletion(key);
  const bool is_held = kube::HasFinalizer(object, kCleanUpFinalizer);
  // The garbage collector removes a deleted resource's Jobs, and its data stays.
  if (object.is_null() || (kube::IsDeleting(object) && !is_held)) return std::nullopt;
  Resource resource(*kind, object);
  // The finalizer follows the stored status, so it is there before an attempt's Job is.
  if (NeedsFinalizer(resource) != is_held) {
    SetFinalizer(client_, ApiOf(*kind), object, kCleanUpFinalizer, !is_held);
    return std::nullopt;
  }
  resource.object["spec"] = WithJobDefaults(resource.spec(), defaults_.spec);
  const Status& stored = resource.status;
  const std::string open_attempt = stored.HasOpenAttempt() ? stored.attempts.back().job : "";
  const auto& last_helper = stored.clean_up ? stored.clean_up : stored.resolver;
  const auto next_sweep = Sweep(client_, FindLeftovers(observer_.ObjectsOwnedBy(resource.object),
                                                       open_attempt, last_helper, clock_()));

  Observation observed = observer_.Observe(resource, Source::kCaches, clock_());
  Decision decision = Decide(observed);

  std::unique_lock admission(admission_, std::defer_lock);
  if (decision.irreversible) {
    std::optional<Bytes> server_use;
    if (!resource.status.HasOpenAttempt()) {
      // This comes before the lock, so that slow metrics hold up no other resource's start.
      if (decision.status.HasOpenAttempt()) server_use = observer_.MeasureServer(observed.server);
      admission.lock();
      AwaitLastAdmission();
      last_admitted_ = resource;
    }
    if (!IsCurrent(client_, ApiOf(*kind), resource.object)) return std::nullopt;
    observed = observer_.Observe(resource, Source::kApiServer, clock_());
    observed.server_use = server_use;
    decision = Decide(observed);
  }

  if (decision.action == Action::kDeleteJob) client_.Delete(kube::kJobs, observed.attempt.job);
  if (decision.action == Action::kCreateJob) {
    observed.rejection =
        TryCreate(client_, kube::kJobs, BuildJob(resource, ForCluster(client_, defaults_)));
    if (!observed.rejection.empty()) decision = Decide(observed);
  }
  Publish(client_, ApiOf(*kind), object,
          WriteStatus(decision.status, kube::At(resource.object, {"status"}), observed.now),
          EventsFor(resource, decision.status, observed.now));
  return Sooner(decision.revisit, next_sweep);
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

}  // namespace headroom::controller
