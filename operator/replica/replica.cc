#include "operator/replica/replica.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <random>
#include <utility>

#include "engine/base/clock.h"

namespace headroom {
namespace {

constexpr const char* kLeaseName = "headroom-operator";
// It is short, so that a renewal on a dead connection leaves time for another.
constexpr std::chrono::seconds kLeaseRequestTimeout{4};

// Counts requests, and lets a write out only while this replica leads.
class GuardedTransport final : public kube::Transport {
 public:
  GuardedTransport(std::unique_ptr<kube::Transport> inner, metrics::Exporter& exporter,
                   const std::optional<election::Elector>& elector)
      : inner_(std::move(inner)), exporter_(exporter), elector_(elector) {}

  kube::Response Send(const kube::Request& request) override {
    if (request.method != "GET" && elector_ && !elector_->Leads()) {
      throw kube::TransportError("nothing was written, because this replica no longer leads");
    }
    try {
      kube::Response response = inner_->Send(request);
      exporter_.CountRequest(request.method, response.status);
      return response;
    } catch (const kube::TransportError&) {
      exporter_.CountRequest(request.method, 0);
      throw;
    }
  }

  kube::Response Stream(const kube::Request& request, const std::stop_token& stop,
                        const ChunkHandler& on_chunk) override {
    return inner_->Stream(request, stop, on_chunk);
  }

 private:
  const std::unique_ptr<kube::Transport> inner_;
  metrics::Exporter& exporter_;
  const std::optional<election::Elector>& elector_;
};

// Returns the pod's name, and a part that tells its processes apart.
std::string NewIdentity() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size());
  return fmt::format("{}_{:08x}", host.data(), std::random_device()());
}

kube::Time Now() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
}

}  // namespace

OperatorReplica::OperatorReplica(const kube::Credentials& credentials, ReplicaOptions options)
    : options_(std::move(options)),
      lease_transport_(kube::Connect(credentials, kLeaseRequestTimeout)),
      lease_client_(*lease_transport_, credentials),
      transport_(
          std::make_unique<GuardedTransport>(kube::Connect(credentials), exporter_, elector_)),
      client_(*transport_, credentials) {
  if (!options_.lease_namespace.empty()) {
    elector_.emplace(lease_client_, options_.lease_namespace, kLeaseName, NewIdentity());
  }
}

void OperatorReplica::Run(const std::stop_token& stop) {
  if (!elector_) return Lead(stop);
  AwaitAccess(stop);
  if (stop.stop_requested()) return;
  elector_->Run(stop, [this](const std::stop_token& term) { Lead(term); });
}

bool OperatorReplica::Alive() const {
  const auto controller = CurrentController();
  return !controller || controller->Alive();
}

bool OperatorReplica::Ready() const {
  const auto controller = CurrentController();
  return controller ? controller->Ready() : elector_ && elector_->Campaigns();
}

std::string OperatorReplica::Metrics() {
  const bool leads = !elector_ || elector_->Leads();
  return exporter_.Scrape(leads ? CurrentController().get() : nullptr);
}

std::shared_ptr<controller::Controller> OperatorReplica::NewController() {
  return std::make_shared<controller::Controller>(
      client_, options_.job, Now, std::bind_front(&metrics::Exporter::CountReconcile, &exporter_));
}

std::shared_ptr<controller::Controller> OperatorReplica::CurrentController() const {
  const std::lock_guard lock(mutex_);
  return controller_;
}

// A replica that lacks a CRD or a right stays unready and leaves the Lease alone, so a rolling
// upgrade keeps the old ones.
void OperatorReplica::AwaitAccess(const std::stop_token& stop) {
  while (!NewController()->CanWatch(options_.namespaces) && Sleep(election::kRetryPeriod, stop)) {
  }
}

void OperatorReplica::Lead(const std::stop_token& stop) {
  const auto publish = [this](std::shared_ptr<controller::Controller> controller) {
    const std::lock_guard lock(mutex_);
    controller_.swap(controller);
  };
  const auto controller = NewController();
  publish(controller);
  controller->Run(options_.namespaces, stop);
  publish(nullptr);
}

}  // namespace headroom
