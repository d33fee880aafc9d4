#include "operator/controller/errand.h"

#include "operator/controller/job_manifest.h"

namespace headroom::controller {

Errand NextErrand(const Json& owner, JobStep step, const std::optional<Errand>& previous,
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

ErrandNews FollowErrand(Errand& errand, const JobObjects& objects, const std::string& rejection,
                        Time now) {
  if (!objects.job.is_null()) errand.job_uid = kube::Uid(objects.job);
  if (errand.job_uid.empty() && objects.pod.is_null()) {
    if (!rejection.empty()) errand.cause = {"JobRejected", rejection};
    return {.needs_job = rejection.empty()};
  }
  const std::optional<Ending> ending = FindEnding(objects);
  if (ending) {
    errand.end_time = now;
    errand.outcome = ending->outcome;
    errand.cause = ending->cause;
    if (ending->result) errand.notes = ending->result->notes;
  } else if (PodRan(objects.pod)) {
    errand.cause = {"Running", fmt::format("Job {} is running", errand.job)};
  } else {
    errand.cause = FindBlocker(objects).value_or(Cause{"Starting", "starting Job " + errand.job});
  }
  return {.ending = ending};
}

void GiveUp(std::optional<Errand>& errand, Time now) {
  if (!errand || errand->outcome) return;
  errand->cause = {"Stopped", "the operator stopped Job " + errand->job};
  errand->job.clear();
  errand->end_time = now;
  errand->outcome = Outcome::kDisrupted;
}

}  // namespace headroom::controller
