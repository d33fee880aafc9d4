#include "operator/election/elector.h"

#include <spdlog/spdlog.h>

#include <thread>
#include <utility>

#include "engine/base/clock.h"

namespace headroom::election {

Elector::Elector(kube::Client& client, std::string ns, std::string name, std::string identity)
    : client_(client),
      ns_(std::move(ns)),
      name_(std::move(name)),
      identity_(std::move(identity)),
      observer_(identity_) {}

void Elector::Run(const std::stop_token& stop, const Term& lead) {
  do {
    TryToLead();
    if (!Leads()) continue;
    spdlog::info("leading as {}", identity_);
    std::jthread term(lead);
    // After a lapse another may have led, so even a renewal must not prolong this term's caches.
    while (Sleep(kRetryPeriod, stop) && Leads()) {
      const SteadyTime lapse = leads_until_;
      TryToLead();
      if (std::chrono::steady_clock::now() >= lapse) break;
    }
    if (!stop.stop_requested()) {
      leads_until_ = SteadyTime();
      spdlog::warn("no longer leading: Lease {}/{} was not renewed in time", ns_, name_);
    }
    term.request_stop();
    term.join();
    if (stop.stop_requested()) Release();
  } while (Sleep(kRetryPeriod, stop));
}

void Elector::TryToLead() try {
  const Json lease = client_.Get(kube::kLeases, ns_, name_);
  const SteadyTime read_at = std::chrono::steady_clock::now();
  campaigns_ = true;
  const std::string holder = HolderOf(lease);
  const bool may_claim = observer_.MayClaim(lease, read_at);
  if (!holder.empty() && holder != identity_) {
    if (std::exchange(announced_holder_, holder) != holder) spdlog::info("{} leads", holder);
  }
  if (!may_claim) {
    leads_until_ = SteadyTime();
    return;
  }
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  if (lease.is_null()) {
    const Json blank = {{"metadata", {{"namespace", ns_}, {"name", name_}}}};
    client_.Create(kube::kLeases, Claimed(blank, identity_, now));
  } else {
    client_.Update(kube::kLeases, Claimed(lease, identity_, now));
  }
  leads_until_ = read_at + kRenewDeadline;
} catch (const std::exception& error) {
  spdlog::warn("Lease {}/{}: {}", ns_, name_, error.what());
}

void Elector::Release() try {
  leads_until_ = SteadyTime();
  const Json lease = client_.Get(kube::kLeases, ns_, name_);
  if (HolderOf(lease) == identity_) client_.Update(kube::kLeases, Released(lease));
} catch (const std::exception& error) {
  spdlog::warn("cannot release Lease {}/{}, which will expire: {}", ns_, name_, error.what());
}

}  // namespace headroom::election
