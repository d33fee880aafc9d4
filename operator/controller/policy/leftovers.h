#pragma once

// The Jobs of a resource that would otherwise run on to no purpose. No I/O.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "operator/controller/objects/status.h"

namespace headroom::controller {

// What one resource owns.
struct Belongings {
  std::vector<Json> jobs;
  std::vector<Json> pods;  // At least those that outlive their job.
};

struct Leftovers {
  std::vector<Json> jobs;                       // To delete now.
  std::optional<std::chrono::seconds> revisit;  // When there may be more.
};

// Finds the Jobs of errands before `errand`, and those whose pod a sidecar keeps alive though the
// job has ended. It spares `open_attempt` and an open errand, whose outcomes are not stored yet.
Leftovers FindLeftovers(const Belongings& owned, const std::string& open_attempt,
                        const std::optional<HelperJob>& helper, Time now);

// The earlier of two times to look again.
std::optional<std::chrono::seconds> Sooner(std::optional<std::chrono::seconds> a,
                                           std::optional<std::chrono::seconds> b);

}  // namespace headroom::controller
