#pragma once

#include <string>

#include "jobs/protocol/spec.h"

namespace headroom {

struct Resource {
  RunIdentity identity;
  JobSpec spec;
  bool is_schedule = false;  // If so, `spec` is that of the Schedule's template.
};

// Returns the one Headroom resource among the YAML documents in `text`. Throws kInvalidSpec, naming
// `file`.
Resource ParseResource(const std::string& text, const std::string& file);

// Reads a YAML file of mask rules. Throws kInvalidSpec, naming `file`.
MaskOptions ParseMaskFile(const std::string& text, const std::string& file);

}  // namespace headroom
