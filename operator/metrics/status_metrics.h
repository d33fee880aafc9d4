#pragma once

// These metrics are read from statuses, and so are the same after a restart or on a new leader.

#include <prometheus/metric_family.h>

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "operator/controller/objects/resource.h"

namespace headroom::metrics {

// Gathers one scrape. Nothing here does I/O.
class StatusMetrics {
 public:
  void AddRun(const controller::Resource& run);
  void AddSchedule(const kube::Json& schedule, kube::Time now);

  std::vector<prometheus::MetricFamily> Families() &&;

 private:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  void Add(std::string_view name, std::string_view help, Labels labels, double value);
  void AddProgress(const controller::Status& status, const Labels& labels);
  void AddRestoreTests(const kube::Json& status, const Labels& labels);
  void AddWindow(const RecoveryWindow& window, const Labels& labels);
  void AddKills(const controller::Status& status, const Labels& labels);

  std::map<std::string_view, prometheus::MetricFamily> families_;
  std::map<std::pair<JobKind, controller::Phase>, int> runs_;
};

}  // namespace headroom::metrics
