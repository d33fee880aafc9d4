#include "operator/controller/controller.h"

#include <spdlog/spdlog.h>

#include <thread>
#include <utility>
#include <vector>

#include "operator/controller/index.h"

namespace headroom::controller {
namespace {

constexpr int kWorkers = 4;
constexpr std::chrono::minutes kLongestReconcile{10};
// Only the first in a queue can move. The next ones are woken to name who is ahead of them now.
constexpr size_t kWokenPerQueue = 10;

}  // namespace

Controller::Controller(kube::Client& client, JobDefaults defaults, Clock clock,
                       ReconcileHandler on_reconcile)
    : on_reconcile_(std::move(on_reconcile)),
      caches_(
          client, [this](JobKind kind, const Json& object) { OnResource(kind, object); },
          [this](const Json& schedule) { WakeSchedule(schedule, kube::Name(schedule)); },
          [this](const Json& job) { Wake(OwnerKey(job)); },
          [this](const Json& pod) { OnPod(pod); }),
      reconciler_(client, caches_, defaults, clock),
      schedule_reconciler_(client, caches_, std::move(defaults), std::move(clock)) {}

void Controller::Run(const std::vector<std::string>& namespaces, const std::stop_token& stop) {
  std::vector<std::jthread> threads;
  for (kube::WatchCache& cache : caches_.all()) {
    threads.emplace_back([&] { cache.Run(namespaces, stop); });
  }
  while (!caches_.synced() && !stop.stop_requested()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  if (caches_.synced()) {
    spdlog::info("watching {}", namespaces.empty() ? "all namespaces"
                                                   : fmt::to_string(fmt::join(namespaces, ", ")));
  }
  for (int i = 0; i < kWorkers; ++i) threads.emplace_back([&] { Work(stop); });
}

bool Controller::CanWatch(const std::vector<std::string>& namespaces) {
  return std::ranges::all_of(
      caches_.all(), [&](const kube::WatchCache& cache) { return cache.CanList(namespaces); });
}

bool Controller::Alive() const { return queue_.LongestHold() < kLongestReconcile; }

void Controller::OnResource(JobKind kind, const Json& object) {
  const kube::Key key = KeyOf(kind, object);
  const Json current = caches_.resources(kind).Get(key.ns, key.name);
  if (current.is_null() && kind == JobKind::kImport) reconciler_.NoteDeletion(kind, object);
  Wake(key);
  if (const Json& owner = kube::ControllerOf(object);
      kube::Text(owner, {"kind"}) == kScheduleKind) {
    WakeSchedule(object, kube::Text(owner, {"name"}));
  }
  // Progress reports make no room on the server. Any other change may.
  if (kube::Text(current, {"status", "phase"}) == NameOf(Phase::kRunning)) return;
  WakeQueue(ServerOf(object));
}

void Controller::WakeSchedule(const Json& object, const std::string& name) {
  Wake({std::string(kScheduleKind), kube::Namespace(object), name});
}

void Controller::OnPod(const Json& pod) {
  Wake(OwnerKey(pod));
  WakeQueue({.id = kube::Text(pod, {"metadata", "annotations", kServerAnnotation})});
}

void Controller::Wake(const kube::Key& key) {
  // The delay puts what was there at the start behind whatever changes while that is gone through.
  queue_.Add(key, std::chrono::milliseconds(caches_.synced() ? 0 : 1));
}

void Controller::WakeQueue(const ServerStatus& server) {
  if (!caches_.synced()) return;  // Everything listed is about to be reconciled anyway.
  for (const JobKind kind : kKinds) {
    for (const Role role : {Role::kHolds, Role::kApproaches, Role::kQueued, Role::kGaveWay}) {
      for (const std::string& term : ServerTerms(role, server)) {
        for (const auto& [ns, name] : caches_.resources(kind).SelectIds(term, kWokenPerQueue)) {
          queue_.Add({std::string(NameOf(kind)), ns, name});
        }
      }
    }
  }
}

void Controller::Work(const std::stop_token& stop) {
  while (const std::optional<kube::Key> key = queue_.Take(stop)) {
    const auto started = std::chrono::steady_clock::now();
    bool succeeded = true;
    try {
      spdlog::debug("{}: reconciling", key->ToString());
      const auto revisit = key->kind == kScheduleKind ? schedule_reconciler_.Reconcile(*key)
                                                      : reconciler_.Reconcile(*key);
      if (revisit) queue_.Add(*key, *revisit);
      queue_.Done(*key);
    } catch (const std::exception& error) {
      spdlog::error("{}: {}", key->ToString(), error.what());
      queue_.Retry(*key);
      succeeded = false;
    }
    on_reconcile_(key->kind, succeeded, std::chrono::steady_clock::now() - started);
  }
}

}  // namespace headroom::controller
