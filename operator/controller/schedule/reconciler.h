#pragma once

#include <chrono>
#include <optional>
#include <utility>

#include "operator/controller/reconciler.h"

namespace headroom::controller {

// Observes a Schedule, decides, and carries the decision out.
class ScheduleReconciler {
 public:
  ScheduleReconciler(kube::Client& client, const Caches& caches, JobDefaults defaults, Clock clock)
      : client_(client),
        caches_(caches),
        observer_(client, caches),
        defaults_(std::move(defaults)),
        clock_(std::move(clock)) {}

  // It has the contract of Reconciler::Reconcile().
  std::optional<std::chrono::seconds> Reconcile(const kube::Key& key);

 private:
  kube::Client& client_;
  const Caches& caches_;
  const Observer observer_;
  const JobDefaults defaults_;
  const Clock clock_;
};

}  // namespace headroom::controller
