#pragma once

// These functions index the caches, so that a reconcile reads a few objects however many there are.

#include <string>
#include <vector>

#include "operator/controller/objects/resource.h"
#include "operator/kube/object_store.h"

namespace headroom::controller {

// How a resource affects the others on its server. Most finished resources have no role.
enum class Role {
  kHolds,       // It has an open attempt.
  kSawKill,     // The server was OOM-killed under it, so it has a plan to hand on.
  kApproaches,  // It has a place in the queue, and is not Queued.
  kQueued,
  kGaveWay,  // It is Queued after its pod could not start.
};
inline constexpr std::array kWaitingRoles = {Role::kApproaches, Role::kQueued, Role::kGaveWay};

// Returns the index terms of the resources with that role on `server`. Waiting resources are
// indexed in the queue's order.
std::vector<std::string> ServerTerms(Role role, const ServerStatus& server);
std::vector<kube::IndexEntry> IndexResource(JobKind kind, const Json& object);

// Returns the index term for what `uid` owns: a Schedule's runs, any resource's Jobs, and the pods
// that outlive their job.
std::string OwnerTerm(const std::string& uid);
// The index term for the resources that may yet read their dump.
inline constexpr const char* kReaderTerm = "reader";

std::vector<kube::IndexEntry> IndexJob(const Json& job);

std::string JobPodsTerm(const std::string& ns, const std::string& job);
// Returns the index term for the server's job pods that have not ended.
std::string ServerPodsTerm(const std::string& server_id);
std::vector<kube::IndexEntry> IndexPod(const Json& pod);

}  // namespace headroom::controller
