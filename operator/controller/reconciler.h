#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/observer.h"

namespace headroom::controller {

using Clock = std::function<Time()>;

// Observes a resource, decides, and carries the decision out. It serves every kind of run.
class Reconciler {
 public:
  Reconciler(kube::Client& client, const Caches& caches, JobDefaults defaults, Clock clock);

  // Returns when to look again, if at all before something changes. Throws when it should be tried
  // again after a backoff. Several threads may call it with different keys.
  std::optional<std::chrono::seconds> Reconcile(const kube::Key& key);

  // Has the next Reconcile() of a resource that is gone warn of what it left unfinished.
  void NoteDeletion(JobKind kind, const Json& last_state);

 private:
  void AnnounceDeletion(const kube::Key& key);
  // Waits until the caches show the last attempt that was stored. Throws if they stay behind.
  void AwaitLastAdmission();

  kube::Client& client_;
  const Caches& caches_;
  const Observer observer_;
  const JobDefaults defaults_;
  const Clock clock_;
  // It is held from reading who uses a server until an attempt on it is stored.
  std::mutex admission_;
  // The last admitted resource, as it was before its attempt was stored. `admission_` guards it.
  std::optional<Resource> last_admitted_;
  std::mutex deletions_mutex_;
  std::map<std::string, std::vector<Json>> deletions_;  // The Events that are due, by resource.
};

}  // namespace headroom::controller
