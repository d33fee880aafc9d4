#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/observer.h"

namespace headroom::controller {

using Clock = std::function<Time()>;

// Observes a resource, decides, and carries the decision out. The same for all three kinds.
class Reconciler {
 public:
  Reconciler(kube::Client& client, const Caches& caches, JobDefaults defaults, Clock clock);

  // Returns when to look again, if at all before something changes. Throws when it should be tried
  // again after a backoff. Thread-safe for different keys.
  std::optional<std::chrono::seconds> Reconcile(const kube::Key& key);

 private:
  // Throws if the caches stay behind.
  void AwaitLastAdmission();

  kube::Client& client_;
  const Caches& caches_;
  const Observer observer_;
  const JobDefaults defaults_;
  const Clock clock_;
  // Held from reading who uses a server until an attempt on it is stored.
  std::mutex admission_;
  std::optional<Resource> last_admitted_;  // As it was before that. Guarded by `admission_`.
};

}  // namespace headroom::controller
