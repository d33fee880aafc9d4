#pragma once

#include <string>

#include "jobs/protocol/spec.h"

namespace headroom {

struct Resource {
  RunIdentity identity;
  JobSpec spec;
};

// The one Dump, Import or Analyze among the YAML documents in `text`. Throws kInvalidSpec, naming
// `file`.
Resource ParseResource(const std::string& text, const std::string& file);

}  // namespace headroom
