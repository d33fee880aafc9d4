#pragma once

// These functions handle the operator's defaults for a spec's `resources` and `pod`. They are never
// written to a spec.

#include <string>

#include "operator/kube/object.h"

namespace headroom::controller {

// Parses the defaults. Throws kInvalidSpec.
kube::Json ParseJobDefaults(const std::string& text);

// Returns `spec` with the defaults filled in. Maps are merged key by key, and lists are replaced. A
// spec that gives a limit or a request of a resource gets neither from the defaults, since the two
// could contradict each other.
kube::Json WithJobDefaults(const kube::Json& spec, kube::Json defaults);

}  // namespace headroom::controller
