#pragma once

// Database operators put proxies in front of their servers, and these functions see through them.
// Nothing here does I/O.

#include <string_view>

#include "operator/kube/object.h"

namespace headroom::controller {

// Returns the labels of the servers behind a Service that selects a known proxy or nothing at all,
// and otherwise null.
kube::Json LabelsOfServersBehind(const kube::Json& service);

bool IsProxyContainer(const kube::Json& container);

}  // namespace headroom::controller
