#pragma once

// These functions find the Jobs of a resource that would otherwise run on to no purpose. Nothing
// here does I/O.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "operator/controller/objects/status.h"

namespace headroom::controller {

// The Jobs and pods that one resource owns.
struct OwnedObjects {
  std::vector<Json> jobs;
  std::vector<Json> pods;  // It holds at least the pods that outlive their job.
};

struct Leftovers {
  std::vector<Json> jobs;                       // The Jobs to delete now.
  std::optional<std::chrono::seconds> revisit;  // When to look for more.
};

// Finds the helper Jobs before `helper`, and the Jobs whose pod a sidecar keeps alive though the
// job has ended. It spares `open_attempt` and an open helper Job, whose outcomes are not stored
// yet.
Leftovers FindLeftovers(const OwnedObjects& owned, const std::string& open_attempt,
                        const std::optional<HelperJob>& helper, Time now);

// Returns the earlier of two times to look again.
std::optional<std::chrono::seconds> Sooner(std::optional<std::chrono::seconds> a,
                                           std::optional<std::chrono::seconds> b);

}  // namespace headroom::controller
