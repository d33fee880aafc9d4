#pragma once

// This reads what metrics.k8s.io says of the server's memory. Nothing here does I/O.

#include <optional>

#include "operator/controller/server/server.h"

namespace headroom::controller {

// Returns the memory use of the fullest of the server's containers, from a PodMetricsList. Whatever
// in `metrics` is malformed, or was measured before its container's present start, is passed over.
// Never throws.
std::optional<Bytes> FullestUse(const Server& server, const Json& metrics);

}  // namespace headroom::controller
