#pragma once

#include <vector>

#include "operator/controller/objects/resource.h"

namespace headroom::controller {

// Returns whether the cause belongs to a run that goes as planned. Any other deserves a warning.
bool IsOrdinary(const Cause& cause);

// Returns an Event for each cause, about `object` of that kind.
std::vector<Json> EventsAbout(std::string_view kind, const Json& object,
                              const std::vector<Cause>& causes, Time now);

// Returns the Events that announce the change from the resource's status to `next`.
std::vector<Json> EventsFor(const Resource& resource, const Status& next, Time now);

// Returns the warning about an Import that was deleted between its first attempt and its success.
std::vector<Json> EventsForDeletion(const Resource& resource, Time now);

}  // namespace headroom::controller
