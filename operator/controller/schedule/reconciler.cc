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

  if (decision.create_run && stored.active) {
    observed.run_rejection =
        TryCreate(client_, ApiOf(schedule.run_kind()), BuildRun(schedule, stored.active->name));
  }
  if (decision.create_test && stored.tests.due) {
    observed.test_rejection = TryCreate(client_, ApiOf(JobKind::kRestoreTest),
                                        BuildRestoreTest(schedule, *stored.tests.due));
  }
  if (decision.create_prune_job) {
    const Json job =
        BuildPruneJob(schedule, observed.runs, observed.readers, ForCluster(client_, defaults_));
    observed.job_rejection = TryCreate(client_, kube::kJobs, job);
  }
  if (!(observed.run_rejection + observed.test_rejection + observed.job_rejection).empty()) {
    decision = Decide(observed);
  }
  // A failure here throws before the listing is stored as read, so that no Dump misses its news.
  for (Resource& run : decision.update_runs) {
    run.object["status"] = WriteStatus(run.status, kube::At(run.object, {"status"}), observed.now);
    client_.UpdateStatus(ApiOf(run.kind), run.object);
  }
  for (const Resource& run : decision.delete_runs) client_.Delete(ApiOf(run.kind), run.object);
  Publish(client_, kSchedules, schedule.object,
          WriteStatus(decision.status, kube::At(schedule.object, {"status"}), observed.now),
          EventsAbout(kScheduleKind, schedule.object, decision.events, observed.now));
  return Sooner(decision.revisit, next_sweep);
}

}  // namespace headroom::controller
