#include "operator/metrics/status_metrics.h"

#include <gtest/gtest.h>

namespace headroom::metrics {
namespace {

double RetentionFailed(const char* pruned, const char* reason, int earlier_failures = 0,
                       std::chrono::minutes age = {}) {
  kube::Json schedule;
  schedule["status"]["conditions"][0] = {{"type", "Pruned"},
                                         {"status", pruned},
                                         {"reason", reason},
                                         {"lastTransitionTime", kube::FormatTime(kube::Time())}};
  if (earlier_failures > 0) schedule["status"]["retention"]["earlierFailures"] = earlier_failures;
  StatusMetrics metrics;
  metrics.AddSchedule(schedule, kube::Time(age));
  for (const prometheus::MetricFamily& family : std::move(metrics).Families()) {
    if (family.name == "headroom_schedule_retention_failed") return family.metric.at(0).gauge.value;
  }
  return -1;
}

TEST(StatusMetricsTest, RetentionFailsAlsoWhileItsJobCannotStartHangsOrFollowsAFailure) {
  EXPECT_EQ(RetentionFailed("True", "Succeeded", 1), 0);
  EXPECT_EQ(RetentionFailed("Unknown", "Running"), 0);
  EXPECT_EQ(RetentionFailed("False", "AccessDenied"), 1);
  EXPECT_EQ(RetentionFailed("Unknown", "JobRejected"), 1);
  EXPECT_EQ(RetentionFailed("Unknown", "Running", 1), 1);
  EXPECT_EQ(RetentionFailed("Unknown", "Running", 0, std::chrono::minutes(61)), 1);
}

}  // namespace
}  // namespace headroom::metrics
