#pragma once

// These are the writes to the API server that both reconcilers make. They throw on errors that are
// worth a retry.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "operator/controller/events.h"
#include "operator/controller/objects/job_manifest.h"
#include "operator/controller/policy/leftovers.h"
#include "operator/kube/client.h"

namespace headroom::controller {

// Creates the object. Returns the reason if the API server refuses it, and otherwise "".
std::string TryCreate(kube::Client& client, kube::Api api, const Json& object);

// Returns whether `object` is the current version. If not, the change will reach the caches and
// wake us.
bool IsCurrent(kube::Client& client, kube::Api api, const Json& object);

// Stores the status if it has changed and `object` is still current. Only then records the Events.
void Publish(kube::Client& client, kube::Api api, const Json& object, const Json& status,
             const std::vector<Json>& events);

// Adds or removes a finalizer, if `object` is still current. Either way a change will reach the
// caches and wake us.
void SetFinalizer(kube::Client& client, kube::Api api, Json object, std::string_view name,
                  bool present);

// Deletes the Jobs, and returns when to look for more.
std::optional<std::chrono::seconds> Sweep(kube::Client& client, const Leftovers& leftovers);

// Returns the defaults as this cluster needs them. OpenShift admits only the groups that it
// assigns.
JobDefaults ForCluster(kube::Client& client, JobDefaults defaults);

}  // namespace headroom::controller
