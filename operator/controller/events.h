#pragma once

#include <vector>

#include "operator/controller/resource.h"

namespace headroom::controller {

// The Events that announce the change from the resource's status to `next`.
std::vector<Json> EventsFor(const Resource& resource, const Status& next, Time now);

}  // namespace headroom::controller
