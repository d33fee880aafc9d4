#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "operator/controller/controller.h"
#include "operator/election/elector.h"
#include "operator/metrics/exporter.h"

namespace headroom {

struct ReplicaOptions {
  std::vector<std::string> namespaces;  // An empty list means all namespaces.
  std::string lease_namespace;  // If it is empty, this is the only replica, and it leads at once.
  controller::JobDefaults job;
};

// One process of the operator. It stands by until it is elected, and has a controller with caches
// of its own for each term, so that a new leader knows all that the last one wrote.
class OperatorReplica {
 public:
  OperatorReplica(const kube::Credentials& credentials, ReplicaOptions options);

  void Run(const std::stop_token& stop);

  // These may be called from any thread. Neither probe depends on the API server staying up.
  bool Alive() const;
  bool Ready() const;
  std::string Metrics();

 private:
  std::shared_ptr<controller::Controller> NewController();
  std::shared_ptr<controller::Controller> CurrentController() const;
  void AwaitAccess(const std::stop_token& stop);
  void Lead(const std::stop_token& stop);

  const ReplicaOptions options_;
  metrics::Exporter exporter_;
  const std::unique_ptr<kube::Transport> lease_transport_;
  kube::Client lease_client_;
  std::optional<election::Elector> elector_;
  const std::unique_ptr<kube::Transport> transport_;
  kube::Client client_;

  mutable std::mutex mutex_;
  std::shared_ptr<controller::Controller> controller_;  // It is null between terms.
};

}  // namespace headroom
