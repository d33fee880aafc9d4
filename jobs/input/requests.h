#pragma once

// These functions build the engine's request from flags, a resource or an assignment, and from this
// process's environment.

#include "engine/runtime/request.h"
#include "jobs/input/command_line.h"
#include "jobs/input/resource_file.h"
#include "jobs/protocol/messages.h"

namespace headroom {

// Returns the path, or the URL with the --s3.* flags added to its options.
std::string LocationFromFlags(const Invocation& invocation);
std::string LocationInPod(const JobSpec& spec);
std::string CompanionInPod(const JobSpec& spec);  // It is empty if the spec has none.
std::vector<age::Identity> IdentitiesInPod();

JobRequest RequestFromFlags(const Invocation& invocation);
JobRequest RequestFromResource(const Resource& resource, const Invocation& invocation);
JobRequest RequestFromAssignment(const Assignment& assignment);

// Reads the files of age private keys. Throws kInvalidSpec.
std::vector<age::Identity> ReadIdentities(const std::vector<std::string>& files);

}  // namespace headroom
