#include "operator/controller/policy/helper_job.h"

#include "operator/controller/objects/job_manifest.h"

namespace headroom::controller {

HelperJob NextHelperJob(const Json& owner, JobStep step, const std::optional<HelperJob>& previous,
                        Time now) {
  const int number = previous ? previous->number + 1 : 1;
  const std::string job = JobName(owner, fmt::format("{}-{}", ToLower(NameOf(step)), number));
  return {.job = job,
          .number = number,
          .generation = GenerationOf(owner),
          .earlier_failures = previous ? previous->Failures() : 0,
          .start_time = now,
          .cause = {"Starting", "starting Job " + job}};
}

HelperJobUpdate FollowHelperJob(HelperJob& helper, const JobObjects& objects,
                                const std::string& rejection, Time now) {
  if (!objects.job.is_null()) helper.job_uid = kube::Uid(objects.job);
  if (helper.job_uid.empty() && objects.pod.is_null()) {
    if (!rejection.empty()) helper.cause = {"JobRejected", rejection};
    return {.needs_job = rejection.empty()};
  }
  const std::optional<Ending> ending = FindEnding(objects);
  if (ending) {
    helper.end_time = now;
    helper.outcome = ending->outcome;
    helper.cause = ending->cause;
    if (ending->result) helper.notes = ending->result->notes;
  } else if (PodRan(objects.pod)) {
    helper.cause = {"Running", fmt::format("Job {} is running", helper.job)};
  } else {
    helper.cause = FindBlocker(objects).value_or(Cause{"Starting", "starting Job " + helper.job});
  }
  return {.ending = ending};
}

void GiveUp(std::optional<HelperJob>& helper, Time now) {
  if (!helper || helper->outcome) return;
  helper->cause = {"Stopped", "the operator stopped Job " + helper->job};
  helper->job.clear();
  helper->end_time = now;
  helper->outcome = Outcome::kDisrupted;
}

}  // namespace headroom::controller
