#pragma once

#include <string>

#include "jobs/protocol/messages.h"
#include "operator/controller/objects/resource.h"

namespace headroom::controller {

// These are set on each Job and its pod. A name can be too long for a label, so it is an
// annotation.
inline constexpr std::string_view kKindLabel = "headroom.dev/kind";
inline constexpr std::string_view kUidLabel = "headroom.dev/uid";
inline constexpr std::string_view kJobLabel = "headroom.dev/job";
// It is set on helper Jobs and spread attempts.
inline constexpr std::string_view kStepLabel = "headroom.dev/step";
inline constexpr std::string_view kNameAnnotation = "headroom.dev/name";
inline constexpr std::string_view kServerAnnotation = "headroom.dev/server";

inline constexpr std::string_view kJobContainer = "job";

// What the operator's flags say about jobs and their pods.
struct JobDefaults {
  std::string image;
  std::string image_pull_policy = "IfNotPresent";
  Json spec = Json::object();  // The defaults for WithJobDefaults().
  bool platform_sets_fs_group = false;
  std::optional<std::chrono::seconds> patience_with_strangers;  // See Neighbours.
};

// Returns a name that is the same for the same resource and attempt, so that no attempt can be
// created twice.
std::string JobName(const Resource& resource, size_t attempt_number);
std::string JobName(const Json& owner, std::string_view purpose);

// Returns the memory limit of the resource's job pods.
Bytes JobMemory(const Resource& resource);

// Returns the `ownerReferences` of what `owner` controls.
Json OwnedBy(std::string_view kind, const Json& owner);

struct JobOrder {
  std::string_view owner_kind;
  const Json& owner;
  std::string name;
  Assignment assignment;  // Its spec shapes the pod. Its namespace and name become the owner's.
  std::string server;     // The id of the server that the job uses, if any.
};

Json BuildJob(JobOrder order, const JobDefaults& defaults);

// Returns the Job for the open attempt in the resource's status, or else for its helper Job.
Json BuildJob(const Resource& resource, const JobDefaults& defaults);

// Returns the key of the resource that one of our Jobs or pods works for.
kube::Key OwnerKey(const Json& job_or_pod);

}  // namespace headroom::controller
