#pragma once

#include <string>

#include "jobs/protocol/spec.h"

namespace headroom {

struct Resource {
  RunIdentity identity;
  JobSpec spec;
  bool is_schedule = false;  // `spec` is then its template's.
};

// The one resource of Headroom's among the YAML documents in `text`. Throws kInvalidSpec, naming
// `file`.
Resource ParseResource(const std::string& text, const std::string& file);

}  // namespace headroom
