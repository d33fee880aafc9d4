#pragma once

#include <stop_token>

#include "operator/controller/reconciler.h"
#include "operator/controller/schedule/reconciler.h"
#include "operator/kube/work_queue.h"

namespace headroom::controller {

// Turns changes in the cluster into calls of the reconcilers.
class Controller {
 public:
  Controller(kube::Client& client, JobDefaults defaults, Clock clock);

  // Returns once `stop` is requested and the reconciles under way have ended.
  void Run(const std::stop_token& stop);

  // Both may be called from any thread.
  bool Ready() const { return caches_.synced(); }
  bool Alive() const;

 private:
  void OnResource(JobKind kind, const Json& object);
  void WakeSchedule(const Json& object, const std::string& name);
  void OnPod(const Json& pod);
  void Wake(const kube::Key& key);
  void WakeQueue(const ServerStatus& server);
  void Work(const std::stop_token& stop);

  kube::WorkQueue queue_;
  Caches caches_;
  Reconciler reconciler_;
  ScheduleReconciler schedule_reconciler_;
};

}  // namespace headroom::controller
