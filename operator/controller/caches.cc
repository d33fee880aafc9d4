#include "operator/controller/caches.h"

#include "operator/controller/index.h"
#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/schedule/schedule.h"

namespace headroom::controller {

Caches::Caches(kube::Client& client, const ResourceHandler& on_resource, const Handler& on_schedule,
               const Handler& on_job, const Handler& on_pod) {
  for (const JobKind kind : kKinds) {
    all_.emplace_back(client, ApiOf(kind), kube::Query(), std::bind_front(on_resource, kind),
                      std::bind_front(IndexResource, kind));
  }
  const kube::Query ours = {{"labelSelector", std::string(kUidLabel)}};
  all_.emplace_back(client, kube::kJobs, ours, on_job, IndexJob);
  all_.emplace_back(client, kube::kPods, ours, on_pod, IndexPod);
  all_.emplace_back(client, kSchedules, kube::Query(), on_schedule);
}

}  // namespace headroom::controller
