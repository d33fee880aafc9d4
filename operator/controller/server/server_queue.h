#pragma once

// Each server has one budget. These functions say who may use it next, and what earlier resources
// learnt about it. The queue is nothing but the resources' statuses, so it outlives the operator.
// Nothing here does I/O.

#include <optional>
#include <string>
#include <vector>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

// Returns the id and pods of the server that the resource `object` uses, as far as they are known.
ServerStatus ServerOf(const Json& object);

// Returns whether a resource with no open attempt has a place in its server's queue.
bool WaitsForServer(const Resource& resource);

// The other resources and pods that use one server, by the same name or through any of its pods. It
// need hold only the first few of the resources that wait.
struct Neighbours {
  std::vector<Resource> resources;
  std::vector<Json> pods;  // Job pods that have not ended. They can outlive their resource.
};

// Returns the place of a resource that enters the queue now.
Time QueueTime(const Resource& resource, Time now);

// Returns the name of what `resource` must wait for, if anything.
std::optional<std::string> WhoIsAhead(const Resource& resource, Time queue_time,
                                      const Neighbours& neighbours);

// Returns whether an attempt whose pod has been unable to start for `waited` should let others go
// first.
bool ShouldGiveWay(std::chrono::microseconds waited, const Neighbours& neighbours);

struct InheritedPlan {
  Plan ceiling;
  std::string from;
};

// Returns the plan that survived an OOM kill of this server, unless its limit has been raised
// since.
std::optional<InheritedPlan> InheritedCeiling(const ServerStatus& server,
                                              const Neighbours& neighbours);

// Returns a plan with the smaller of each figure.
Plan LowerOf(const Plan& a, const Plan& b);

}  // namespace headroom::controller
