#include "operator/controller/policy/steps.h"

#include <algorithm>

#include "operator/controller/objects/job_manifest.h"

namespace headroom::controller {

void BeginStep(const Resource& resource, size_t number, SpreadStep step, AttemptStatus& attempt) {
  attempt.step = step;
  attempt.job = JobName(resource.object, fmt::format("{}-{}", number, ToLower(NameOf(step))));
  attempt.job_uid.clear();
  attempt.generation = resource.generation();
}

std::optional<SpreadStep> StepAfter(JobKind kind, const AttemptStatus& attempt,
                                    const Ending& ending) {
  if (ending.outcome != Outcome::kSucceeded) return std::nullopt;
  if (attempt.step == SpreadStep::kPrepare && ending.cause.reason == kPrepared)
    return SpreadStep::kShard;
  if (attempt.step == SpreadStep::kShard && kind != JobKind::kAnalyze) return SpreadStep::kFinish;
  return std::nullopt;
}

Progress ContinueProgress(const Progress& shown, Progress report) {
  if (report.stage == "Done") return report;
  if (report.stage.empty()) report.stage = shown.stage;
  report.percent = std::max(report.percent, shown.percent);
  for (int64_t Progress::*count :
       {&Progress::tables_done, &Progress::tables_total, &Progress::rows, &Progress::bytes}) {
    report.*count = std::max(report.*count, shown.*count);
  }
  return report;
}

std::string DescribeWorkers(const AttemptStatus& attempt) {
  std::string threads = Count(attempt.plan.threads, "thread");
  if (!attempt.step) return threads;
  if (attempt.step == SpreadStep::kShard)
    return fmt::format("{} of {}", Count(attempt.plan.pods, "pod"), threads);
  return "1 pod, to " + ToLower(NameOf(*attempt.step));
}

}  // namespace headroom::controller
