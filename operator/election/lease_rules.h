#pragma once

// These rules say when a replica may take the Lease, and what it then writes. Nothing here does
// I/O.

#include <chrono>
#include <optional>
#include <string>

#include "operator/kube/object.h"

namespace headroom::election {

using kube::Json;
using SteadyTime = std::chrono::steady_clock::time_point;

// The timing of Kubernetes' own controllers. A leader stops writing kRenewDeadline after it sent
// its last renewal, and others wait kLeaseDuration from when they saw it. The difference is for
// writes that are under way.
inline constexpr std::chrono::seconds kLeaseDuration{15};
inline constexpr std::chrono::seconds kRenewDeadline{10};
inline constexpr std::chrono::seconds kRetryPeriod{2};

std::string HolderOf(const Json& lease);

// Follows a Lease by the local clock alone, since the times in it come from another node's.
class LeaseObserver {
 public:
  explicit LeaseObserver(std::string identity) : identity_(std::move(identity)) {}

  // Returns whether this replica may write `lease`, which it has just read. `lease` is null if
  // there is none.
  bool MayClaim(const Json& lease, SteadyTime now);

 private:
  const std::string identity_;
  std::string version_;
  std::string holder_;
  std::chrono::seconds duration_{};
  SteadyTime changed_at_;
};

// Returns `lease` as taken or renewed by `identity`.
Json Claimed(Json lease, const std::string& identity, kube::Time now);
Json Released(Json lease);

}  // namespace headroom::election
