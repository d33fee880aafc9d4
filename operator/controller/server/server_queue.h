#pragma once

// Each server has one budget. These functions say who may use it next, and what earlier resources
// learnt about it. The queue is nothing but the resources' statuses, so it outlives the operator.
// Nothing here does I/O.
//
// Anyone can name any server, and can make their own job say anything. So a resource of a namespace
// that is neither one's own nor the server's is a stranger, which can only delay one.

#include <optional>
#include <string>
#include <vector>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

// Returns the id and pods of the server that the resource `object` uses, as far as they are known.
ServerStatus ServerOf(const Json& object);

// Returns whether a resource with no open attempt has a place in its server's queue.
bool WaitsForServer(const Resource& resource);

inline constexpr std::chrono::hours kPatienceWithStrangers{1};

// The other resources and pods that use one server, by the same name or through any of its pods. It
// need hold only the first few of the resources that wait.
struct Neighbours {
  std::vector<Resource> resources;
  std::vector<Json> pods;  // Job pods that have not ended. They can outlive their resource.
  std::chrono::seconds patience_with_strangers = kPatienceWithStrangers;
};

// Returns whether a pod with our labels holds the server against `resource`. `job` is the Job that
// controls it, or null.
bool HoldsServer(const Json& pod, const Json& job, const Resource& resource,
                 const ServerStatus& server);

// Returns the place of a resource that enters the queue now.
Time QueueTime(const Resource& resource, Time now);

struct Turn {
  std::string ahead;        // It names what the resource must wait for, if anything.
  std::string shared_with;  // It names a stranger that still holds the server.
};

Turn FindTurn(const Resource& resource, const ServerStatus& server, Time queue_time,
              const Neighbours& neighbours, Time now);

// Returns whether an attempt whose pod has been unable to start for `waited` should let others go
// first.
bool ShouldGiveWay(const Resource& resource, std::chrono::microseconds waited,
                   const Neighbours& neighbours);

struct InheritedPlan {
  Plan ceiling;
  std::string from;
};

// Returns the plan that survived an OOM kill of this server, unless its limit has been raised
// since. A stranger's counts only if the operator saw the kill.
std::optional<InheritedPlan> InheritedCeiling(const Resource& resource, const ServerStatus& server,
                                              const Neighbours& neighbours);

// Returns a plan with the smaller of each figure.
Plan LowerOf(const Plan& a, const Plan& b);

}  // namespace headroom::controller
