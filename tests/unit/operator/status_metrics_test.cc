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
  EXPECT_EQ(RetentionFailed("Unknown", "Starting", 0, std::chrono::minutes(61)), 1);
  EXPECT_EQ(RetentionFailed("Unknown", "Running", 0, std::chrono::hours(23)), 0);
  EXPECT_EQ(RetentionFailed("Unknown", "Running", 0, std::chrono::hours(25)), 1);
}

std::optional<double> HistoryListGrowth(controller::Phase phase, std::optional<int64_t> growth) {
  const controller::Status status{.phase = phase,
                                  .progress = Progress{.history_list_growth = growth},
                                  .attempts = {{.plan = Size(JobKind::kDump, {})}}};
  StatusMetrics metrics;
  metrics.AddRun({JobKind::kDump, {{"status", controller::WriteStatus(status, {}, kube::Time())}}});
  for (const prometheus::MetricFamily& family : std::move(metrics).Families()) {
    if (family.name == "headroom_run_history_list_growth") return family.metric.at(0).gauge.value;
  }
  return std::nullopt;
}

TEST(StatusMetricsTest, TheHistoryListShowsOnlyWhileARunningJobReportsIt) {
  EXPECT_EQ(HistoryListGrowth(controller::Phase::kRunning, 1200), 1200);
  EXPECT_EQ(HistoryListGrowth(controller::Phase::kRunning, 0), 0);
  EXPECT_EQ(HistoryListGrowth(controller::Phase::kRunning, std::nullopt), std::nullopt);
  EXPECT_EQ(HistoryListGrowth(controller::Phase::kSucceeded, 1200), std::nullopt);
}

}  // namespace
}  // namespace headroom::metrics
