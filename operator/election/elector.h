#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <string>

#include "operator/election/lease_rules.h"
#include "operator/kube/client.h"

namespace headroom::election {

// Picks one leader among the replicas that name the same Lease.
class Elector {
 public:
  using Term = std::function<void(const std::stop_token&)>;

  // `client` should be the elector's own, so that no backlog of other requests delays a renewal.
  // `identity` must differ from that of every other process.
  Elector(kube::Client& client, std::string ns, std::string name, std::string identity);

  // Runs `lead` on another thread each time that this replica becomes the leader, and asks it to
  // stop when that ends. Once `stop` is requested, it waits for `lead` and hands the Lease on.
  void Run(const std::stop_token& stop, const Term& lead);

  // These two may be called from any thread. The first goes by the clock, so it turns false in time
  // even if a renewal hangs or the process was frozen.
  bool Leads() const { return std::chrono::steady_clock::now() < leads_until_.load(); }
  // Returns whether it has ever read the Lease, and so could take over.
  bool Campaigns() const { return campaigns_; }

 private:
  void TryToLead();
  void Release();

  kube::Client& client_;
  const std::string ns_;
  const std::string name_;
  const std::string identity_;
  LeaseObserver observer_;
  std::string announced_holder_;
  std::atomic<SteadyTime> leads_until_{};
  std::atomic<bool> campaigns_ = false;
};

}  // namespace headroom::election
