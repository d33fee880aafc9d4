#include "operator/election/lease_rules.h"

namespace headroom::election {
namespace {

// The API takes exactly six fractional digits, which a whole second would be written without.
std::string MicroTime(kube::Time time) {
  const bool whole = time == std::chrono::floor<std::chrono::seconds>(time);
  return kube::FormatTime(time + std::chrono::microseconds(whole ? 1 : 0));
}

}  // namespace

std::string HolderOf(const Json& lease) { return kube::Text(lease, {"spec", "holderIdentity"}); }

bool LeaseObserver::MayClaim(const Json& lease, SteadyTime now) {
  if (const std::string version = kube::ResourceVersion(lease); version != version_) {
    version_ = version;
    changed_at_ = now;
    // The holder of a Lease that was deleted does not know yet, and goes on leading.
    if (!lease.is_null()) {
      const Json& duration = kube::At(lease, {"spec", "leaseDurationSeconds"});
      holder_ = HolderOf(lease);
      duration_ = duration.is_number() ? std::chrono::seconds(duration.get<int>()) : kLeaseDuration;
    }
  }
  return holder_.empty() || holder_ == identity_ || now - changed_at_ >= duration_;
}

Json Claimed(Json lease, const std::string& identity, kube::Time now) {
  const bool renewal = HolderOf(lease) == identity;
  Json& spec = lease["spec"];
  if (!renewal) {
    spec["leaseTransitions"] = spec.is_null() ? 0 : spec.value("leaseTransitions", 0) + 1;
    spec["holderIdentity"] = identity;
    spec["acquireTime"] = MicroTime(now);
  }
  spec["leaseDurationSeconds"] = kLeaseDuration.count();
  spec["renewTime"] = MicroTime(now);
  return lease;
}

Json Released(Json lease) {
  lease["spec"].erase("holderIdentity");
  return lease;
}

}  // namespace headroom::election
