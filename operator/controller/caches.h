#pragma once

#include <algorithm>
#include <deque>
#include <functional>

#include "operator/controller/objects/resource.h"
#include "operator/kube/watch_cache.h"

namespace headroom::controller {

// Holds all that the operator watches: its five kinds, and the Jobs and pods that work for them.
class Caches {
 public:
  using ResourceHandler = std::function<void(JobKind, const Json&)>;
  using Handler = kube::WatchCache::ChangeHandler;

  Caches(kube::Client& client, const ResourceHandler& on_resource, const Handler& on_schedule,
         const Handler& on_job, const Handler& on_pod);

  const kube::WatchCache& resources(JobKind kind) const { return all_[static_cast<size_t>(kind)]; }
  const kube::WatchCache& jobs() const { return all_[kKinds.size()]; }
  const kube::WatchCache& pods() const { return all_[kKinds.size() + 1]; }
  const kube::WatchCache& schedules() const { return all_[kKinds.size() + 2]; }

  std::deque<kube::WatchCache>& all() { return all_; }
  bool synced() const { return std::ranges::all_of(all_, &kube::WatchCache::synced); }

 private:
  std::deque<kube::WatchCache> all_;
};

}  // namespace headroom::controller
