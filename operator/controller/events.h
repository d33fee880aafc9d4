#pragma once

#include <vector>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

// Whether it belongs to a run that goes as planned. Anything else is worth a warning.
bool IsOrdinary(const Cause& cause);

// An Event for each cause, about `object` of that kind.
std::vector<Json> EventsAbout(std::string_view kind, const Json& object,
                              const std::vector<Cause>& causes, Time now);

// The Events that announce the change from the resource's status to `next`.
std::vector<Json> EventsFor(const Resource& resource, const Status& next, Time now);

}  // namespace headroom::controller
