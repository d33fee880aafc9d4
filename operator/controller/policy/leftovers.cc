#include "operator/controller/policy/leftovers.h"

#include <algorithm>

#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/policy/diagnosis.h"

namespace headroom::controller {
namespace {

using std::chrono::seconds;

// The time allowed for a sidecar that ends by itself, or has logs to pass on.
constexpr seconds kSidecarGrace{10};

std::optional<Time> WhenToStopSidecars(const std::string& job, const std::vector<Json>& pods) {
  for (const Json& pod : pods) {
    if (kube::Text(pod, {"metadata", "labels", kJobLabel}) != job) continue;
    if (const auto since = OutlivedSince(pod)) return *since + kSidecarGrace;
  }
  return std::nullopt;
}

}  // namespace

Leftovers FindLeftovers(const OwnedObjects& owned, const std::string& open_attempt,
                        const std::optional<HelperJob>& helper, Time now) {
  Leftovers leftovers;
  for (const Json& job : owned.jobs) {
    const std::string name = kube::Name(job);
    const bool is_last_helper = helper && helper->job == name;
    if (kube::IsDeleting(job) || name == open_attempt || (is_last_helper && !helper->outcome))
      continue;
    const bool is_earlier_helper =
        !is_last_helper && ParseEnum<JobStep>(kube::Text(job, {"metadata", "labels", kStepLabel}));
    const std::optional<Time> due = is_earlier_helper ? now : WhenToStopSidecars(name, owned.pods);
    if (!due) continue;
    if (*due <= now) {
      leftovers.jobs.push_back(job);
    } else {
      leftovers.revisit = Sooner(leftovers.revisit, std::chrono::ceil<seconds>(*due - now));
    }
  }
  return leftovers;
}

std::optional<seconds> Sooner(std::optional<seconds> a, std::optional<seconds> b) {
  if (a && b) return std::min(*a, *b);
  return a ? a : b;
}

}  // namespace headroom::controller
