#include "operator/controller/schedule/reconciler.h"

#include "operator/controller/schedule/manifests.h"
#include "operator/controller/writes.h"

namespace headroom::controller {

std::optional<std::chrono::seconds> ScheduleReconciler::Reconcile(const kube::Key& key) {
  const Schedule schedule(caches_.schedules().Get(key.ns, key.name));
  // The garbage collector removes a deleted Schedule's runs, and their data stays.
  if (schedule.object.is_null() || kube::IsDeleting(schedule.object)) return std::nullopt;
  const ScheduleStatus& stored = schedule.status;
  const auto next_sweep = Sweep(client_, FindLeftovers(observer_.ObjectsOwnedBy(schedule.object),
                                                       "", stored.retention, clock_()));

  ScheduleObservation observed = observer_.Observe(schedule, Source::kCaches, clock_());
  ScheduleDecision decision = Decide(observed);
  if (decision.irreversible) {
    if (!IsCurrent(client_, kSchedules, schedule.object)) return std::nullopt;
    observed = observer_.Observe(schedule, Source::kApiServer, clock_());
    decision = Decide(observed);
  }

  const kube::Api runs = ApiOf(schedule.run_kind());
  if (decision.create_run && stored.active) {
    observed.run_rejection = TryCreate(client_, runs, BuildRun(schedule, stored.active->name));
  }
  if (decision.create_prune_job) {
    const Json job = BuildPruneJob(schedule, observer_.UnfinishedImports(), defaults_);
    observed.job_rejection = TryCreate(client_, kube::kJobs, job);
  }
  if (!observed.run_rejection.empty() || !observed.job_rejection.empty()) {
    decision = Decide(observed);
  }
  for (const Json& run : decision.delete_runs) client_.Delete(runs, run);
  Publish(client_, kSchedules, schedule.object,
          WriteStatus(decision.status, kube::At(schedule.object, {"status"}), observed.now),
          EventsAbout(kScheduleKind, schedule.object, decision.events, observed.now));
  return Sooner(decision.revisit, next_sweep);
}

}  // namespace headroom::controller
