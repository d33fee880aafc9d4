#pragma once

// From flags, a resource or an assignment, and this process's surroundings, to the engine's
// request.

#include "engine/job/request.h"
#include "jobs/command_line.h"
#include "jobs/protocol/messages.h"
#include "jobs/resource_file.h"

namespace headroom {

JobRequest RequestFromFlags(const Invocation& invocation);
JobRequest RequestFromResource(const Resource& resource, const Invocation& invocation);
JobRequest RequestFromAssignment(const Assignment& assignment);

}  // namespace headroom
