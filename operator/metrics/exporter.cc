#include "operator/metrics/exporter.h"

#include <prometheus/text_serializer.h>
#include <spdlog/spdlog.h>

#include "operator/metrics/status_metrics.h"

namespace headroom::metrics {
namespace {

prometheus::Family<prometheus::Gauge>& GaugeFamily(prometheus::Registry& registry, const char* name,
                                                   const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

std::vector<prometheus::MetricFamily> ReadStatuses(const controller::Caches& caches) {
  StatusMetrics statuses;
  for (const JobKind kind : controller::kKinds) {
    caches.resources(kind).ForEach([&](const kube::Json& object) {
      try {
        statuses.AddRun({kind, object});
      } catch (const std::exception& error) {
        spdlog::debug("no metrics of {}: {}", controller::KeyOf(kind, object).ToString(),
                      error.what());
      }
    });
  }
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  caches.schedules().ForEach(
      [&](const kube::Json& schedule) { statuses.AddSchedule(schedule, now); });
  return std::move(statuses).Families();
}

}  // namespace

Exporter::Exporter()
    : reconciles_(prometheus::BuildCounter()
                      .Name("headroom_reconciles_total")
                      .Help("Reconciles, by kind and result.")
                      .Register(registry_)),
      reconcile_seconds_(prometheus::BuildHistogram()
                             .Name("headroom_reconcile_duration_seconds")
                             .Help("How long reconciles took.")
                             .Register(registry_)),
      requests_(prometheus::BuildCounter()
                    .Name("headroom_api_requests_total")
                    .Help("Requests to the API server other than watches, by method and status.")
                    .Register(registry_)),
      leading_(GaugeFamily(registry_, "headroom_leader",
                           "1 if this replica leads and has filled its caches.")
                   .Add({})),
      queue_depth_(GaugeFamily(registry_, "headroom_work_queue_depth",
                               "Resources that are due for a reconcile and wait for a worker.")
                       .Add({})) {
  GaugeFamily(registry_, "headroom_build_info", "1, with the operator's version.")
      .Add({{"version", HEADROOM_VERSION}})
      .Set(1);
}

void Exporter::CountReconcile(const std::string& kind, bool succeeded,
                              std::chrono::duration<double> took) {
  static const prometheus::Histogram::BucketBoundaries kBuckets = {0.001, 0.01, 0.05, 0.1, 0.5,
                                                                   1,     5,    30,   120};
  reconciles_.Add({{"kind", kind}, {"result", succeeded ? "success" : "error"}}).Increment();
  reconcile_seconds_.Add({{"kind", kind}}, kBuckets).Observe(took.count());
}

void Exporter::CountRequest(const std::string& method, int status) {
  requests_.Add({{"method", method}, {"code", status == 0 ? "none" : std::to_string(status)}})
      .Increment();
}

std::string Exporter::Scrape(const controller::Controller* leader) {
  // Scrapes share their thread with the probes, so a flood of them must cost little.
  const std::lock_guard lock(scrape_mutex_);
  if (std::chrono::steady_clock::now() < fresh_until_) return text_;

  // Caches that are still filling would make Schedules seem to be gone.
  const bool informed = leader != nullptr && leader->Ready();
  leading_.Set(informed ? 1 : 0);
  queue_depth_.Set(informed ? static_cast<double>(leader->Backlog()) : 0);
  const prometheus::TextSerializer serializer;
  text_ = serializer.Serialize(registry_.Collect());
  if (informed) text_ += serializer.Serialize(ReadStatuses(leader->caches()));
  fresh_until_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  return text_;
}

}  // namespace headroom::metrics
