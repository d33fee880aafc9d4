#pragma once

#include <stop_token>

#include "operator/controller/reconciler.h"
#include "operator/controller/schedule/reconciler.h"
#include "operator/kube/work_queue.h"

namespace headroom::controller {

// Turns changes in the cluster into calls of the reconcilers.
class Controller {
 public:
  // The workers call it after each reconcile, with the kind, whether it succeeded, and its time.
  using ReconcileHandler =
      std::function<void(const std::string&, bool, std::chrono::duration<double>)>;

  Controller(kube::Client& client, JobDefaults defaults, Clock clock,
             ReconcileHandler on_reconcile);

  // Returns once `stop` is requested and the reconciles under way have ended. An empty `namespaces`
  // means all. It may be called once.
  void Run(const std::vector<std::string>& namespaces, const std::stop_token& stop);
  // Returns whether Run() would be able to fill its caches. If not, logs why.
  bool CanWatch(const std::vector<std::string>& namespaces);

  // These may be called from any thread.
  const Caches& caches() const { return caches_; }
  size_t Backlog() const { return queue_.Backlog(); }
  bool Ready() const { return caches_.synced(); }
  bool Alive() const;

 private:
  void OnResource(JobKind kind, const Json& object);
  void WakeSchedule(const Json& object, const std::string& name);
  void OnPod(const Json& pod);
  void Wake(const kube::Key& key);
  void WakeQueue(const ServerStatus& server);
  void Work(const std::stop_token& stop);

  const ReconcileHandler on_reconcile_;
  kube::WorkQueue queue_;
  Caches caches_;
  Reconciler reconciler_;
  ScheduleReconciler schedule_reconciler_;
};

}  // namespace headroom::controller
