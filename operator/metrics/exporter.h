#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <chrono>
#include <mutex>
#include <string>

#include "operator/controller/controller.h"

namespace headroom::metrics {

// Counts what this process does, and writes that and the statuses in Prometheus' text format. It is
// safe for concurrent use.
class Exporter {
 public:
  Exporter();

  void CountReconcile(const std::string& kind, bool succeeded, std::chrono::duration<double> took);
  // `status` is 0 if no answer came.
  void CountRequest(const std::string& method, int status);

  // Returns the metrics as text. `leader` is null unless this replica leads. The text may be a
  // second old.
  std::string Scrape(const controller::Controller* leader);

 private:
  prometheus::Registry registry_;
  prometheus::Family<prometheus::Counter>& reconciles_;
  prometheus::Family<prometheus::Histogram>& reconcile_seconds_;
  prometheus::Family<prometheus::Counter>& requests_;
  prometheus::Gauge& leading_;
  prometheus::Gauge& queue_depth_;

  std::mutex scrape_mutex_;
  std::string text_;
  std::chrono::steady_clock::time_point fresh_until_;
};

}  // namespace headroom::metrics
